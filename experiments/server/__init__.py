"""The Mesa server: a page for each model."""
