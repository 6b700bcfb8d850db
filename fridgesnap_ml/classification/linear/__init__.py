"""Our classifier: a linear head from class names and photos, and its open-set score."""
