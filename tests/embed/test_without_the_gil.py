"""Scoring from C never takes the GIL, whatever the storage, not even at a file's first use."""

import ctypes
import math
import os
import subprocess
import sysconfig
from pathlib import Path

import pytest

import ngram_fast as ng
from tests.corpora import train
from tests.specimens import TEXT, put, specimen

pytestmark = pytest.mark.skipif(os.name != "posix", reason="the C program uses POSIX threads")


@pytest.fixture(scope="module")
def score(tmp_path_factory):
    library = tmp_path_factory.mktemp("gil") / "gil_holder.so"
    includes = f"-I{sysconfig.get_path('include')}", f"-I{ng.get_include()}"
    source = Path(__file__).with_name("gil_holder.c")
    link = sysconfig.get_config_var("LDSHARED").split()
    subprocess.run([*link, "-fPIC", "-pthread", *includes, source, "-o", library], check=True)
    function = ctypes.PyDLL(library).score_while_holding_the_gil
    function.argtypes, function.restype = (ctypes.py_object, ctypes.c_int), ctypes.c_double
    return function


@pytest.mark.parametrize("kind", ["add-one", "kneser-ney", "mixture"])
def test_a_thread_scores_while_another_holds_the_gil(score, kind, storage, tmp_path):
    model = ng.load(put(tmp_path / "model", specimen(kind, storage)))
    assert score(model, 20_000) == pytest.approx(model.score("w1"))


def test_normalising_a_word_does_take_it(score):
    assert math.isnan(score(train(TEXT, normalize="lower"), 50))
