"""Errors and warnings go by their public names, and warnings point at the caller's line."""

import io
import pickle
import sys
import traceback
import warnings
from contextlib import contextmanager
from functools import cached_property

import pytest

import ngram_fast as ng
from _ngram_core.runtime.job import Job
from _ngram_core.runtime.notices import warn

PUBLIC = [name for name in ng.__all__ if name.endswith(("Error", "Warning"))]


def assert_shown_and_pickled(error, name):
    error.add_note("a note")
    copy = pickle.loads(pickle.dumps(error))
    assert (type(copy), copy.args, copy.__notes__) == (type(error), error.args, ["a note"])
    assert traceback.format_exception_only(copy)[0] == f"ngram_fast.{name}: {error}\n"
    assert repr(copy).startswith(f"{name}(")


@pytest.mark.parametrize("name", PUBLIC)
def test_public_classes(name):
    assert_shown_and_pickled(getattr(ng, name)("why"), name)


def test_a_missing_file(tmp_path):
    with pytest.raises(FileNotFoundError) as caught:
        ng.load(tmp_path / "missing")
    assert_shown_and_pickled(caught.value, "InputError")


def test_a_word_over_the_limit():
    with pytest.raises(ng.InputError, match="longer than the limit") as caught:
        ng.train(io.BytesIO(b"a" * (17 << 20)))
    assert_shown_and_pickled(caught.value, "InputError")


def in_the_library(function):
    """Return the function as if one of the library's modules had defined it."""
    return type(function)(function.__code__, {"__name__": "_ngram_core.trial", "warn": warn})


@in_the_library
def warns(*_):
    warn("look", UserWarning)


@contextmanager
@in_the_library
def warning_block():
    yield warn("look", UserWarning)


class Lazy:
    value = cached_property(warns)


def test_warnings_point_at_the_callers_line():
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        line = sys._getframe().f_lineno
        _ = Lazy().value
        Job(threads=2).map(warns, [1, 2])
        with warning_block():
            ng.train(["a b"], 1, "kneser-ney")
    places = [(warning.filename, warning.lineno - line) for warning in caught]
    assert places == [(__file__, offset) for offset in (1, 2, 2, 3, 4)]


def test_a_warning_is_shown_once_for_each_line():
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("default")
        for _ in range(3):
            warns()
        warns()
    assert len(caught) == 2
