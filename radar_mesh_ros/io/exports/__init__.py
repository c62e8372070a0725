"""People written to files for other programs, and read back from files and bags."""
