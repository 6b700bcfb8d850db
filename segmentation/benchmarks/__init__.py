"""A timing beside segmentation_models.pytorch."""
