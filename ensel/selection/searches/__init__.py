"""Ways to find a good ensemble."""
