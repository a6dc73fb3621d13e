"""The table of parts, their options, and the loading of plugins."""
