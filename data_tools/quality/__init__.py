"""What is wrong with a data set: the audit's checks, and reports on duplicates."""
