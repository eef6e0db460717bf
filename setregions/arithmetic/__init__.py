"""Rounding error bounds, exact rationals and the compiled path that everything else rests on."""
