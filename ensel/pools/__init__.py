"""Pools of trained members, and the learners and generators that make them."""
