"""What is trained on top of frozen features."""
