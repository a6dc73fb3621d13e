"""A config's schema, its validation, and a preflight of the parts that it names."""
