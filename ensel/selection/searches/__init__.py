"""Search a pool for a good ensemble."""
