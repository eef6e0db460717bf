"""Memory is used again, but never while an array or a view still needs it."""

import numpy as np

from setregions.runtime.memory import reusing_memory, temporary


def test_a_view_keeps_its_memory():
    with reusing_memory():
        view = temporary(4, 1 << 18)[1:][::2, ::-1].T
        place, other = view.base.ctypes.data, temporary(4, 1 << 18)
        assert not np.may_share_memory(view, other)
        del view
        assert temporary(1 << 20).ctypes.data == place
