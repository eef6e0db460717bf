"""`python tests/campaign`."""

import os
import sys
from pathlib import Path

if __name__ == "__main__":
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    sys.path[0] = str(Path(__file__).resolve().parents[1])  # the twins, and this package

    from campaign.command import main

    sys.exit(main())
