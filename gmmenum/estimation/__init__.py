"""One model at one class count: starts, search, standard errors and diagnostics."""
