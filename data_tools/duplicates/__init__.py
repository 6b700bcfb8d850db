"""Finding the copies of a photo, edited or not."""
