"""Outcome families. Each has its density in the core, and everything else in one file here."""
