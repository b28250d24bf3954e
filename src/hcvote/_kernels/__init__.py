"""Picks the compiled kernels for this CPU. HCVOTE_CPU forces the choice."""

import os
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING

from .._arguments import check_choice
from .._cpu import level

_MODULES = {
    "baseline": "hcvote._core",
    "avx2": "hcvote._core_avx2",
    "avx512": "hcvote._core_avx512",
}

VARIANTS = [name for name in [*_MODULES][: 1 + level()] if find_spec(_MODULES[name])]
VARIANT = check_choice("HCVOTE_CPU", os.environ.get("HCVOTE_CPU") or VARIANTS[-1], VARIANTS)

if TYPE_CHECKING:
    from .. import _core as core
else:
    core = import_module(_MODULES[VARIANT])

__all__ = ["VARIANT", "VARIANTS", "core"]
