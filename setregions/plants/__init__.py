"""From a confidence region to the inputs of robust control design."""
