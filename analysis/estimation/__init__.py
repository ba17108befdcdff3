"""Preferences from counts of choices: likelihood, estimates, intervals and tests."""
