"""Data sets: where they come from, how files are read, and how rows are split."""
