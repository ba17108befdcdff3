"""Frogs choosing among callers (Phelps, Rand & Ryan 2006)."""
