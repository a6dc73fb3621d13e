"""What a search minimizes. The measures of diversity are in ``ensel.diversity``."""
