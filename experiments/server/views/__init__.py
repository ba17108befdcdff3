"""The built-in models' pages, one a module, and what they share."""
