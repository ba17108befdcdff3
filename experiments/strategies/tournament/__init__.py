"""Search rules, tuned and then ranked against the best of all policies."""
