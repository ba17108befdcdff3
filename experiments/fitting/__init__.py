"""`fit` and `power` as people run them: from files, to words, tables and reports."""

# Of fit.json. In format 1, the preferences of repeated trials were the population's.
FIT_FORMAT = 2
