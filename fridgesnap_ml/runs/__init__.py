"""Run folders, and the tables and reports drawn from them."""
