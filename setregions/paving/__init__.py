"""The result of a search: its domain, geometry, summary, picture and file."""
