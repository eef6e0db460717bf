"""Proofs survive flush-to-zero, which libraries built with fast-math switch on."""

import ctypes
import ctypes.util
import platform
import sys

import checks
import pytest
from cases import case, paved

MXCSR, FLUSH = 7, 0x8040  # its word in fenv_t; flush-to-zero and denormals-are-zero


@pytest.mark.skipif((sys.platform, platform.machine()) != ("linux", "x86_64"), reason="needs MXCSR")
def test_results_are_the_same_and_the_state_is_kept():
    libm, least = ctypes.CDLL(ctypes.util.find_library("m")), sys.float_info.min
    region, usual = case("tiny outputs").region, (ctypes.c_uint32 * 8)()
    libm.fegetenv(usual)
    flushing = type(usual)(*usual)
    flushing[MXCSR] |= FLUSH
    libm.fesetenv(flushing)
    try:
        paving = region.pave(1e-3)
        flushed = least / 2
    finally:
        libm.fesetenv(usual)
    assert flushed == 0 < least / 2
    checks.check_same(paving, paved("tiny outputs"))
