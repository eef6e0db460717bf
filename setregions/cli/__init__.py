"""The `setregions` command."""
