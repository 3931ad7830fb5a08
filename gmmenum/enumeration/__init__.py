"""Across class counts and models: criteria, LMR, BLRT and the recommendation."""
