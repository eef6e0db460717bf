"""Whether the data contradict the assumption behind a region's level."""
