"""The networks, and saved ones at work."""
