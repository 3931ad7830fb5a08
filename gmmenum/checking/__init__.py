"""Are the classes real? The count under freer models within classes."""
