"""The driver of every run, the resumable training loop, and clusters."""
