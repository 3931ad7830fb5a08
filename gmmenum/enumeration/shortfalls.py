"""For each stage of a draw's search: how often, and how far, its ratio falls short of the whole search's.

Written by benchmarks/shortfalls.py.
"""

SHORTFALLS = {
    "no covariate": [[0.221, 0.029, 0.002, 0.002, 0], [1.8, 1.3, 2.0, 2.0, 1]],
    "one covariate": [[0.217, 0.065, 0.021, 0.01, 0], [2.0, 1.6, 1.4, 1.9, 1]],
    "several covariates": [[0.327, 0.171, 0.075, 0.033, 0], [2.9, 3.0, 2.5, 2.6, 1]],
    "class residuals": [[0.383, 0.154, 0.058, 0.025, 0], [3.3, 2.9, 2.5, 1.8, 1]],
}
