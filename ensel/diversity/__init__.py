"""Measures of an ensemble, computed from its members' outputs."""
