"""The version that every result carries."""

__version__ = "0.2.0"
