"""`fit` and `power` as people run them: from files, to words, tables and reports."""
