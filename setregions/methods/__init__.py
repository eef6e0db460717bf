"""Confidence regions: which function Z is ranked, and under which assumption the level holds."""
