"""Relating fixed classes to other variables, allowing for misclassification."""
