"""Measurements of the duplicate finder."""
