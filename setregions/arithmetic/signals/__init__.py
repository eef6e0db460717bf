"""Signals that depend on θ: as Taylor models over boxes, or exactly at a point."""
