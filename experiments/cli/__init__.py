"""The command line. Each command is a thin call of a function, imported only when it runs."""
