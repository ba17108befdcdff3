"""Strategies tuned in a tournament, or by selection."""
