"""Reading models' predictions from arrays, dicts, data frames and files."""
