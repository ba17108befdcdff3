"""Preferences from choice trials: estimates, intervals, tests, and the power of a design."""
