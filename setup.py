"""Compile the kernels, once for each instruction set. Everything else is in pyproject.toml.

HCVOTE_CHECKS=1 builds with bounds checks and debug symbols.
"""

import os
import sysconfig
from glob import glob

from Cython.Build import cythonize
from setuptools import Extension, setup

CHECKS = os.environ.get("HCVOTE_CHECKS") == "1"
PLATFORM = sysconfig.get_platform()
MSVC = PLATFORM.startswith("win")
STABLE_ABI = not sysconfig.get_config_var("Py_GIL_DISABLED")

# Contracting into multiply-adds would change last bits, and so the order of near-tied merges.
EXACT = ["/O2", "/fp:precise"] if MSVC else ["-O3", "-ffp-contract=off", "-fno-math-errno"]
# The sums of a sweep stay in registers only if their loop is unrolled.
UNROLL = [] if MSVC or CHECKS else ["--param=max-completely-peeled-insns=1000"]
DEBUG = [] if MSVC or CHECKS else ["-g0"]
MODULES = {"_cpu": [], "_core": []}
if PLATFORM in ("linux-x86_64", "win-amd64"):
    AVX2 = ["-mavx2", "-mfma"]
    AVX512 = [f"-mavx512{part}" for part in ("f", "dq", "bw", "vl", "vnni")]
    MODULES["_core_avx2"] = ["/arch:AVX2"] if MSVC else AVX2
    MODULES["_core_avx512"] = ["/arch:AVX512"] if MSVC else AVX2 + AVX512

extensions = [
    Extension(
        f"hcvote.{name}",
        [f"src/hcvote/{name}.pyx"],
        include_dirs=["src/hcvote/_kernels"],
        depends=glob("src/hcvote/_kernels/*.h"),
        extra_compile_args=EXACT + UNROLL + DEBUG + flags,
        define_macros=[("Py_LIMITED_API", "0x030B0000")] * STABLE_ABI,
        py_limited_api=STABLE_ABI,
    )
    for name, flags in MODULES.items()
]

setup(
    ext_modules=cythonize(
        extensions,
        build_dir="build/checked" if CHECKS else "build/release",
        compiler_directives={
            "language_level": 3,
            "boundscheck": CHECKS,
            "initializedcheck": CHECKS,
            "wraparound": False,
            "cdivision": True,
            "auto_pickle": False,
            "show_performance_hints": False,
        },
    ),
    options={
        "build_ext": {"parallel": True, "force": True},  # an old object may have other flags
        "bdist_wheel": {"py_limited_api": "cp311"} if STABLE_ABI else {},
    },
)
