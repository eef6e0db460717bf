"""Bounds on the differences D_i = Z_i − Z_0, and their exact signs at a point."""
