"""A segmenter from class names: SigLIP 2 says what is food, and DINOv2 what belongs together."""
