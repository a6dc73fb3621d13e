"""Objectives, and the searches that optimize them."""
