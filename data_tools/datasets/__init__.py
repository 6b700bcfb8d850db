"""From what a user names as data to checked photos, with their groups and splits."""
