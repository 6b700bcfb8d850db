"""Photos with masks: where they come from, and how they are checked and read."""
