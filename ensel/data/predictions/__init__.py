"""Reading models' predictions from files."""
