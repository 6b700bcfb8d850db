"""A segmentation run's tables and page."""
