"""Monte Carlo studies: designs, the runner, and summaries. They run the same enumeration as `fit`."""
