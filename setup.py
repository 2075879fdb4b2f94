"""Builds the search kernels; the rest of the packaging is in pyproject.toml."""

import os
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

CHECKED = os.environ.get("CAPTIOND_CHECK_BOUNDS") == "1"
OPTIMISE = os.environ.get("CAPTIOND_OPTIMISE", "3")  # 0 builds several times as fast
JOBS = min(os.cpu_count() or 1, 8)  # Each compiler takes some hundreds of megabytes.

kernels = [
    Extension(
        ".".join(source.relative_to("src").with_suffix("").parts),
        [str(source)],
        language="c++",
        # Fused multiply-adds round differently, and would break ties differently from one CPU to the next.
        extra_compile_args=["-std=c++17", f"-O{OPTIMISE}", "-g0", "-ffp-contract=off"],
    )
    for source in sorted(Path("src/captiond/decoder").rglob("*.pyx"))
]
directives = {
    "language_level": 3,
    "boundscheck": CHECKED,
    "initializedcheck": CHECKED,
    "wraparound": False,
    "cdivision": True,
}
if __name__ == "__main__":  # On macOS, Cython's workers import this file again.
    setup(
        ext_modules=cythonize(kernels, include_path=["src"], compiler_directives=directives, nthreads=JOBS),
        options={"build_ext": {"parallel": JOBS}},
    )
