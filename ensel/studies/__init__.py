"""Experiments built on the core: correlation, evaluation, complexity and comparison."""
