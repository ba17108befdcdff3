"""The version that every result carries."""

__version__ = "0.1.0"
