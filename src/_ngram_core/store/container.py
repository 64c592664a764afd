"""The frame of a model file: a preamble, aligned sections, and a JSON header that lists them."""

import io
import mmap
import os
import struct
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any, BinaryIO, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64, xxh3_64_intdigest, xxh3_128_digest

from _ngram_core.runtime.errors import ModelFileError, damaged
from _ngram_core.runtime.job import slices
from _ngram_core.runtime.memory_budget import with_huge_pages
from _ngram_core.runtime.records import NotKnown
from _ngram_core.runtime.system_limits import naming_shortage
from _ngram_core.store.header import ALIGNMENT, Header, ModelRecord, Section, StartRecord
from _ngram_core.store.model_bytes import ModelBytes
from _ngram_core.text.tokenizer import Tokenizer

Data: TypeAlias = bytes | memoryview | NDArray[Any]

MAGIC = b"\x89NGF\r\n\x1a\n"
# The format that is written, and the newest that is read.
VERSION = 2
# Between these, Ctrl-C can get through.
BYTES_AT_ONCE = 1 << 24
HUGE_PAGE = 1 << 21
SPARE_BYTES = 16
# The magic, the version, where the header starts, its length, and its hash: the fingerprint.
PREAMBLE = struct.Struct("<8sQQQ16s16x")
SALT_MASK = 0xFFFFFF
# What reading a header, or opening sections by it, raises if the header is wrong.
HEADER_FAULTS = (ValueError, LookupError, TypeError, OverflowError, RecursionError, struct.error)


class ContainerWriter:
    """Writes a model file: each section in turn, and then the header."""

    def __init__(self, file: BinaryIO, seed: str) -> None:
        """`seed` describes the model, so that its buckets do not pass for another model's."""
        self._file = file
        self._seed = seed
        self._sections: list[Section] = []
        file.write(bytes(PREAMBLE.size))

    def next_salt(self) -> int:
        return xxh3_64_intdigest(f"{self._seed}{self._sections}".encode()) & SALT_MASK

    def add(self, section_type: str, pieces: Iterable[Data]) -> int:
        """Write the pieces end to end as one section, and return its number."""
        self._file.write(bytes(-self._file.tell() % ALIGNMENT))
        offset, checksum = self._file.tell(), xxh3_64()
        held = bytearray()
        for item in pieces:
            data = item.reshape(-1).view(np.uint8).data if isinstance(item, np.ndarray) else item
            for piece in _pieces(memoryview(data)):
                checksum.update(piece)
                held = self._write_whole_pages(held, piece)
        self._file.write(held)
        size = self._file.tell() - offset
        self._sections.append(Section(section_type, offset, size, checksum.intdigest()))
        return len(self._sections) - 1

    def _write_whole_pages(self, held: bytearray, piece: memoryview) -> bytearray:
        """Return what is left over. The kernel caches in huge pages only what comes as such."""
        wanted = -(self._file.tell() + len(held)) % HUGE_PAGE
        held += piece[:wanted]
        if len(piece) < wanted:
            return held
        stop = len(piece) - (len(piece) - wanted) % HUGE_PAGE
        self._file.write(held)
        self._file.write(piece[wanted:stop])
        return bytearray(piece[stop:])

    def finish(
        self, tokenizer: Tokenizer, model: ModelRecord, start: StartRecord | None = None
    ) -> None:
        text = Header(tokenizer, model.to_json(), start, self._sections).encode()
        offset = self._file.tell()
        self._file.write(text)
        self._file.seek(0)
        self._file.write(PREAMBLE.pack(MAGIC, VERSION, offset, len(text), xxh3_128_digest(text)))
        self._file.flush()


class Container:
    """An open model file. The mapping lasts as long as anything refers to any of its bytes."""

    def __init__(self, data: mmap.mmap | memoryview, name: str) -> None:
        self.name, self.is_private = name, False
        # A mixture's component lies within the mixture's own bytes.
        whole: object = memoryview(data).obj
        self.file = whole if isinstance(whole, ModelBytes) else ModelBytes(data, name)
        self.data = memoryview(data) if self.file is whole else self.file.view()
        if len(self.data) < PREAMBLE.size:
            raise damaged(name, "it is cut short")
        preamble = self.file.snapshot(self.data[: PREAMBLE.size])
        magic, version, offset, size, fingerprint = PREAMBLE.unpack(preamble)
        if version > VERSION:
            raise ModelFileError(
                f"{name} has format version {version}, and this release reads up to {VERSION}; "
                "upgrade ngram-fast"
            )
        if offset + size != len(self.data):
            raise damaged(name, f"it has {len(self.data):,} bytes, not {offset + size:,}")
        text = bytes(self.file.snapshot(self.data[offset:]))
        if magic != MAGIC or version < 1 or xxh3_128_digest(text) != fingerprint:
            raise damaged(name)
        self.version: int = version
        self.fingerprint: bytes = fingerprint
        self._header_text = text

    @classmethod
    def map(cls, file: BinaryIO, name: str) -> "Container":
        return cls(ModelBytes(_mapped(file, name), name, is_shared=True).view(), name)

    @classmethod
    def read(cls, file: io.BufferedReader, name: str) -> "Container":
        """A private copy, checked as a whole, which nothing that befalls the file can touch."""
        container = (
            cls(_read_whole(file), name) if file.seekable() else cls.copy_of(file.read(), name)
        )
        container.verify()
        container.is_private = True
        return container

    @classmethod
    def unsaved(cls, file: BinaryIO, most_in_memory: int) -> "Container":
        """A model that was written to a scratch file. A small one is read, a large one mapped."""
        if file.seek(0, os.SEEK_END) > most_in_memory:
            return cls(_mapped(file, "the model"), "the model")
        return cls(_read_whole(file), "the model")

    @classmethod
    def copy_of(cls, data: bytes | memoryview, name: str) -> "Container":
        memory = _private_memory(len(data))
        memory.write(data)
        return cls(memory, name)

    @cached_property
    def header(self) -> Header:
        try:
            return Header.decode(self._header_text, len(self.data) - len(self._header_text))
        except HEADER_FAULTS as error:
            raise self.header_error(error) from error

    def header_error(self, fault: Exception) -> ModelFileError:
        """Return the error that a user should see for one of HEADER_FAULTS."""
        if isinstance(fault, NotKnown):
            return ModelFileError(
                f"the header of {self.name} has {fault}, which this release does not know; "
                "upgrade ngram-fast"
            )
        return damaged(self.name, f"its header makes no sense: {fault}")

    @property
    def identity(self) -> int:
        """What marks a state as this model's. No state depends on the `start` section."""
        header, fingerprint = self.header, self.fingerprint
        if header.start:
            rest = header._replace(start=None, sections=header.sections[:-1])
            fingerprint = xxh3_128_digest(rest.encode())
        return int.from_bytes(fingerprint[:8], "little")

    def unchecked(self, number: int) -> memoryview:
        """A section whose reader checks each piece as it uses it."""
        _, offset, size, _ = self.header.sections[number]
        return self.data[offset : offset + size]

    def checked(self, number: int) -> memoryview:
        _, offset, size, checksum = self.header.sections[number]
        return self.check(self.data[offset : offset + size], checksum)

    def snapshot(self, number: int) -> memoryview:
        """A checked section for a reader that trusts its bytes, so that they must never change."""
        return self.file.snapshot(self.checked(number))

    def check(self, data: memoryview, checksum: int) -> memoryview:
        if _checksum(data) != checksum:
            raise self.file.damaged()
        return data

    def verify(self) -> None:
        # No hash covers the preamble's spare bytes or the padding, but they are all zero.
        end = PREAMBLE.size - SPARE_BYTES
        for number in range(len(self.header.sections)):
            self.checked(number)
            _, offset, size, _ = self.header.sections[number]
            if any(self.data[end:offset]):
                raise self.file.damaged("its padding is not zero")
            end = offset + size
        self.file.check()

    def verified_pieces(self) -> Iterator[memoryview]:
        """Yield the whole file, to be written elsewhere."""
        self.verify()
        yield from map(self.file.snapshot, _pieces(self.data))

    def is_stored_at(self, path: str) -> bool:
        try:
            if not os.path.isfile(path) or os.path.getsize(path) != len(self.data):
                return False
            with open(path, "rb") as file:
                return file.read(PREAMBLE.size) == self.data[: PREAMBLE.size]
        except OSError:
            return False


class Written(NamedTuple):
    """A finished model file, and where it is."""

    container: Container
    # None if the model is only in memory.
    path: str | os.PathLike[str] | None


def _checksum(data: memoryview) -> int:
    # Opening a model checks many small sections, and this way takes half the time.
    if len(data) <= BYTES_AT_ONCE:
        return xxh3_64_intdigest(data)
    checksum = xxh3_64()
    for piece in _pieces(data):
        checksum.update(piece)
    return checksum.intdigest()


def _pieces(data: memoryview) -> list[memoryview]:
    return [data[span] for span in slices(len(data), BYTES_AT_ONCE)]


def _mapped(file: BinaryIO, name: str) -> mmap.mmap:
    try:
        with naming_shortage():
            return with_huge_pages(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
    except ValueError:
        raise damaged(name, "it is empty") from None


def _read_whole(file: Any) -> memoryview:
    memory = memoryview(_private_memory(file.seek(0, os.SEEK_END)))
    file.seek(0)
    return memory[: sum(map(file.readinto, _pieces(memory)))]


def _private_memory(size: int) -> mmap.mmap:
    with naming_shortage():
        return with_huge_pages(mmap.mmap(-1, size, access=mmap.ACCESS_COPY))
