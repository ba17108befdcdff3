"""Exact theory, simulation against theory, fitting, power and plots."""
