"""Rules that combine members' outputs into one prediction."""
