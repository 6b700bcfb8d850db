"""What users call, each written once for every task."""
