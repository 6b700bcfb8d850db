"""The paper's sweep and our recipes."""
