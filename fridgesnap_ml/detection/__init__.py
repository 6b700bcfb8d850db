"""Finding and naming every food in a photo, each in a box."""
