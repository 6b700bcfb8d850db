"""Saved models: writing, running, explaining and exporting them."""
