"""The paper's ablation and our default, from data to report."""
