"""Uncertified grids, and what a paving proves about them."""
