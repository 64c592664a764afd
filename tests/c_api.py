"""The C API through ctypes, which can call it in any order; and through the examples."""

import ctypes as c
import importlib
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import ngram_fast as ng

BOS, EOS = 1, 2
BAD_ID, FAILED = -1, -2


class Handle(c.Structure):
    _fields_ = (
        ("state_size", c.c_size_t),
        ("vocabulary_size", c.c_uint32),
        ("order", c.c_int),
        ("owner", c.c_void_p),
    )


HANDLE = c.POINTER(Handle)


class Api(c.Structure):
    _fields_ = (
        ("version", c.c_uint32),
        ("open", c.PYFUNCTYPE(c.c_int, c.py_object, HANDLE)),
        ("close", c.PYFUNCTYPE(None, HANDLE)),
        ("word_id", c.CFUNCTYPE(c.c_int64, HANDLE, c.c_char_p, c.c_size_t)),
        ("step", c.CFUNCTYPE(c.c_int, HANDLE, c.c_void_p, c.c_uint32, c.c_void_p, c.c_void_p)),
        ("prefetch", c.CFUNCTYPE(None, HANDLE, c.c_void_p, c.c_uint32)),
        ("word_ids", c.CFUNCTYPE(c.c_int, HANDLE, c.c_void_p, c.c_size_t, c.c_void_p)),
        ("score", c.CFUNCTYPE(c.c_int, HANDLE, c.c_void_p, c.c_size_t, c.c_void_p, c.c_void_p)),
    )


_pointer = c.PYFUNCTYPE(c.c_void_p, c.py_object, c.c_char_p)(("PyCapsule_GetPointer", c.pythonapi))
API = Api.from_address(_pointer(ng._C_API, b"ngram_fast._C_API"))


class CModel:
    def __init__(self, model):
        self.handle = Handle()
        API.open(model, self.handle)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        API.close(self.handle)

    def word_id(self, word):
        return API.word_id(self.handle, word.encode(), len(word.encode()))

    def step(self, state, word):
        """Return the matched length or an error code, the log10, and the next state."""
        after, logprob = c.create_string_buffer(self.handle.state_size), c.c_double()
        API.prefetch(self.handle, state, word)
        return API.step(self.handle, state, word, after, c.byref(logprob)), logprob.value, after.raw

    def score(self, ids):
        """Return 0 or an error code, and each id's log10 and matched length."""
        words, logprobs, matched = (kind * len(ids) for kind in (c.c_uint32, c.c_double, c.c_uint8))
        results = logprobs(), matched()
        return API.score(self.handle, words(*ids), len(ids), *results), *map(list, results)

    def scores(self, sentence):
        """Return each token's log10. NGF_FAILED becomes the error that Python would raise."""
        state, logprobs = bytes(self.handle.state_size), []
        for word in BOS, *map(self.word_id, sentence.split()), EOS:
            code, logprob, state = (word, 0, state) if word < 0 else self.step(state, word)
            if code == FAILED:
                raise ng.ModelFileError("NGF_FAILED")
            assert code > 0
            logprobs.append(logprob)
        return logprobs[1:]


def compiled_examples(folder):
    shutil.copytree(Path(__file__).parents[1] / "examples/c_api", folder, dirs_exist_ok=True)
    subprocess.run([sys.executable, "setup.py", "build_ext", "--inplace"], cwd=folder, check=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        return [importlib.import_module(name).score for name in ("sentence_score", "unigram_score")]
