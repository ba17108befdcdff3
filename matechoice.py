"""matechoice."""
