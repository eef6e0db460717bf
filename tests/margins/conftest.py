import numpy as np
import pytest


@pytest.fixture(autouse=True)
def quiet():
    """As within a proof."""
    with np.errstate(all="ignore"):
        yield
