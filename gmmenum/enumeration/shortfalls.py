"""Written by benchmarks/shortfalls.py."""

SHORTFALLS = {
    "no covariate": [[0.2, 0.05, 0.02, 0.005, 0], [2, 1.5, 1.5, 1.2, 1]],
    "one covariate": [[0.4, 0.1, 0.04, 0.01, 0], [2, 1.5, 1.5, 1.2, 1]],
    "several covariates": [[0.6, 0.2, 0.1, 0.04, 0], [3, 2.5, 2, 1.5, 1]],
    "class residuals": [[0.8, 0.3, 0.12, 0.04, 0], [3.3, 3.3, 3.3, 3.3, 1]],
}
