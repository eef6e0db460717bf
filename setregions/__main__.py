"""`python -m setregions`."""

from setregions.cli.main import main

main()
