"""Branch and bisect. The engine knows boxes, comparisons and counts, and no statistics."""
