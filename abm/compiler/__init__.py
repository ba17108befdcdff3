"""Plain functions to machine code. Nothing else imports numba or reads bytecode."""
