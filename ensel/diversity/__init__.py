"""Measure an ensemble from its members' outputs."""
