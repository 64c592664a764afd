"""Build both extensions with `python setup.py build_ext --inplace`."""

from Cython.Build import cythonize
from setuptools import Extension, setup

import ngram_fast

include = [ngram_fast.get_include()]
in_c = Extension("sentence_score", ["sentence_score.c"], include_dirs=include)
in_cython = Extension("unigram_score", ["unigram_score.pyx"], include_dirs=include)
setup(ext_modules=[in_c, *cythonize([in_cython], include_path=include, build_dir="build")])
