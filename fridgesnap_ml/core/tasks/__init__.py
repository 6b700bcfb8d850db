"""What a task must provide, and the table of tasks by name."""
