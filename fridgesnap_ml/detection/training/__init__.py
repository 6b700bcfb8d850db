"""Training a detector, which finds and names every food in one pass."""
