"""Differences that are exactly quadratic in θ, and their reach in any dimension."""
