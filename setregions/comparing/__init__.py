"""Several regions side by side."""
