"""A local page on which a person checks suspected label errors."""
