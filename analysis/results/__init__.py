"""Any model's simulated outcomes beside its theory."""
