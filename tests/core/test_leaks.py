import sys

import pytest

SCRIPT = """
import ctypes, gc, numpy as np, hcvote
from hcvote import neighbors

class Stop(BaseException):
    pass

def stop(fraction):
    if fraction > 0.3:
        raise Stop

def calls():
    for X in (rng.normal(size=(300, 3)), rng.normal(size=(600, 20)), rng.normal(size=(5000, 2))):
        for options in ({}, {"progress": stop}, {"memory_limit": 2e5}):
            for call in (
                lambda: hcvote.vote(X, modes=hcvote.MODES[:3], **options),
                lambda: hcvote.detect(X[:400], **options),
                lambda: neighbors.lof(X, 5, **options),
            ):
                try:
                    call()
                except (Stop, MemoryError):
                    pass

def held():
    info = libc.mallinfo2()
    return info.in_use + info.mapped

class Info(ctypes.Structure):
    _fields_ = [(name, ctypes.c_size_t) for name in "a b c d mapped e f in_use g h".split()]
libc = ctypes.CDLL(None)
libc.mallinfo2.restype = Info

rng = np.random.default_rng(0)
for _ in range(3):
    calls()
gc.disable()  # large buffers must not wait for the collector
before = held()
for _ in range(10):
    calls()
print(held() - before)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads glibc's count of allocated bytes")
def test_calls_errors_and_interrupts_hold_no_memory(python):
    # A single leaked array of 5,000 values a round would add 400,000 bytes.
    assert int(python(SCRIPT)) < 100_000
