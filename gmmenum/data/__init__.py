"""A user's file becomes a checked panel. All parsing, and all complaints about input."""
