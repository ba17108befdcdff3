"""A researcher's own trials, from a table to preferences, tests, words and figures."""
