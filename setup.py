"""Compile the Cython core. NGRAM_FAST_CHECKS=1 adds bounds checks and the sanitizers."""

import os
import sys
from pathlib import Path

import numpy
from Cython.Build import cythonize
from setuptools import Extension, find_packages, setup

CHECKS = os.environ.get("NGRAM_FAST_CHECKS") == "1"
DIRECTIVES = {
    "language_level": 3,
    "boundscheck": CHECKS,
    "initializedcheck": CHECKS,
    "show_performance_hints": not CHECKS,
    "wraparound": False,
    "cdivision": True,
    # Plain method descriptors are the quickest to call.
    "binding": False,
    # In this format CPython reads a signature from the docstring, for `help` and `inspect`.
    "embedsignature": True,
    "embedsignature.format": "clinic",
    "auto_pickle": False,
}
SANITIZERS = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"] if CHECKS else []
# Python's own flags have -fwrapv, which would hide signed overflow from the sanitizer.
# The fallbacks read the same bytes as the SSE2 code, and no other build tests them.
CHECKED = ["-Og", "-g1", "-fno-wrapv", "-DNGRAM_NO_SSE2", *SANITIZERS]
LEVEL = CHECKED if CHECKS else ["-O3", "-g0"]
# Fused multiply-adds would make scores, and so model files, differ between processors.
FLAGS = [] if sys.platform == "win32" else [*LEVEL, "-ffp-contract=off", "-fno-math-errno"]
FIRST_HEADER = "_ngram_core/runtime/foreign_threads.h"
FLAGS += [f"/FI{FIRST_HEADER}"] if sys.platform == "win32" else ["-include", FIRST_HEADER]
# The scorer is so large that GCC would stop inlining, and leave calls in its innermost loops.
SCORER = "_ngram_core.query.ngram.scorer"
ALWAYS_INLINE = [("CYTHON_INLINE", "inline __attribute__((always_inline))")]
MACROS = {} if CHECKS or sys.platform == "win32" else {SCORER: ALWAYS_INLINE}
# Cython's memoryview support, compiled once instead of into every module.
SHARED = "_ngram_core.runtime._cython"
INCLUDE = ["src", "ngram_fast/include"]
HEADERS = [str(path) for folder in INCLUDE for path in Path(folder).rglob("*.h")]


def extension(name: str, source: str) -> Extension:
    return Extension(
        name,
        [source],
        include_dirs=[*INCLUDE, numpy.get_include()],
        define_macros=[("NPY_TARGET_VERSION", "NPY_1_22_API_VERSION"), *MACROS.get(name, [])],
        depends=HEADERS,
        extra_compile_args=FLAGS,
        extra_link_args=SANITIZERS,
    )


if __name__ == "__main__":
    modules = [extension(SHARED, "build/_cython.c")] + [
        extension(".".join(path.with_suffix("").parts[1:]), str(path))
        for path in sorted(Path("src").rglob("*.pyx"))
    ]
    setup(
        packages=find_packages(include=["ngram_fast*"]) + find_packages("src"),
        package_dir={"ngram_fast": "ngram_fast", "_ngram_core": "src/_ngram_core"},
        package_data={"": ["py.typed", "*.pyi"], "ngram_fast": ["include/*"]},
        include_package_data=False,
        ext_modules=cythonize(
            modules,
            include_path=INCLUDE,
            build_dir="build/checked" if CHECKS else "build/plain",
            compiler_directives=DIRECTIVES,
            shared_utility_qualified_name=SHARED,
            nthreads=os.cpu_count(),
        ),
        options={
            "build": {"build_base": "build/checked" if CHECKS else "build"},
            "build_ext": {"parallel": os.cpu_count()},
        },
    )
