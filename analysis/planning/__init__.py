"""Planning a choice experiment: its exact power, and the females that it needs."""
