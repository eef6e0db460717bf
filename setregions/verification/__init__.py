"""Check a saved paving against its data, with arithmetic that shares nothing with the search."""
