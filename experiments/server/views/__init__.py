"""The built-in models' pages. Each module has its model's name, and a `PAGE`."""
