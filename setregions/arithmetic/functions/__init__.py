"""A user's function as a program: traced, enclosed on boxes, and evaluated at points."""
