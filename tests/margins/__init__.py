"""Each bound against exact arithmetic, on inputs that attain it. `python -m mutation` runs these.

So a test takes no argument, keeps no state, and works with compiled and interpreted kernels alike.
"""
