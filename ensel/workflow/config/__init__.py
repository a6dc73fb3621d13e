"""A config's schema, its validation, and trials of the parts that it names."""
