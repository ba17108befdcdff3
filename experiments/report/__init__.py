"""Reports: figures with their tables, claims with their verdicts, and the page they share."""
