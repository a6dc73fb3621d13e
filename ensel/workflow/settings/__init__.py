"""Each rule's own settings, drawn from a validated config. The rules themselves are in rules/."""
