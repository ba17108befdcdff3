"""Strategies under selection."""
