"""What every command shares: errors, files, the console and HTML pages."""
