"""`fit` and `power` as people run them: from files, to words, tables and reports."""

FIT_FORMAT = 1  # of fit.json, which `fit` writes and `power` reads
