import signal

import matplotlib
import pytest
from hypothesis import settings

pytest.register_assert_rewrite("checks", "group")
matplotlib.use("agg")
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts without it
settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("quick")
