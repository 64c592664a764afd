"""Reading pieces of a binary, from any thread."""

import os
from threading import Lock
from typing import BinaryIO

import numpy as np
from numpy.typing import DTypeLike

from _ngram_core.runtime.arrays import AnyArray
from _ngram_core.runtime.errors import ArpaWarning, ModelFileError
from _ngram_core.runtime.notices import warn


class BinaryFile:
    """It is read and not mapped, so that a file which shrinks meanwhile gives an error."""

    def __init__(self, file: BinaryIO, name: str) -> None:
        self._file, self.name, self._lock = file, name, Lock()
        self.size = file.seek(0, os.SEEK_END)

    def read(self, offset: int, dtype: DTypeLike, count: int) -> AnyArray:
        size = count * np.dtype(dtype).itemsize
        self.require(offset + size)
        data = np.empty(size, np.uint8)
        with self._lock:
            self._file.seek(offset)
            if self._file.readinto(data) != size:  # type: ignore[attr-defined]
                raise self.damaged("it shrank while it was read")
        return data.view(dtype)

    def require(self, size: int) -> None:
        if size > self.size:
            raise ModelFileError(
                f"{self.name} is cut short or damaged: it has {self.size:,} bytes, but this KenLM "
                f"binary needs at least {size:,}; get it again"
            )

    def warn_of_repeats(self, count: int, n: int) -> None:
        """`build_binary` accepts an ARPA file that lists an n-gram twice."""
        if count:
            problem = f"{count:,} of its {n}-grams are there twice, and one of each was kept"
            warn(f"{self.name}: {problem}", ArpaWarning)

    def damaged(self, detail: str) -> ModelFileError:
        return ModelFileError(
            f"{self.name} is a damaged KenLM binary: {detail}; get it again, or load the ARPA "
            "file that it was built from"
        )
