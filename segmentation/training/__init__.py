"""The calls that train: one segmenter, and the paper's ablation."""
