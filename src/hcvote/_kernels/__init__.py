"""Picks the compiled kernels for this CPU. HCVOTE_CPU=baseline or avx2 forces the choice."""

import os
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING

from .._arguments import check_choice
from .._cpu import has_avx2

_MODULES = {"baseline": "hcvote._core", "avx2": "hcvote._core_avx2"}

VARIANTS = ["baseline"] + ["avx2"] * (has_avx2() and find_spec(_MODULES["avx2"]) is not None)
VARIANT = check_choice("HCVOTE_CPU", os.environ.get("HCVOTE_CPU") or VARIANTS[-1], VARIANTS)

if TYPE_CHECKING:
    from .. import _core as core
else:
    core = import_module(_MODULES[VARIANT])

__all__ = ["VARIANT", "VARIANTS", "core"]
