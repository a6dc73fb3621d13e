"""What users take away: a choice, an ensemble of fitted members, and its file."""
