"""Saved classifiers: saving, loading, predicting, scoring, comparing and exporting."""
