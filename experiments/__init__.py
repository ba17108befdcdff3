"""What people run: the command line, the papers' studies, sweeps and the server."""
