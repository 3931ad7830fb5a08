"""What a model is: its specification, its parameters, and drawing data from it."""
