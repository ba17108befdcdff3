"""Reading choice trials: from a researcher's file to one tidy table, with an account of it."""
