import matplotlib
import pytest
from hypothesis import settings

pytest.register_assert_rewrite("checks", "group")
matplotlib.use("agg")
settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("quick")
