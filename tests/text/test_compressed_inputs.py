"""Compressed files of several streams, as parallel compressors and `cat` make them."""

import bz2
import gzip
import io
import lzma
import shutil
import struct
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

import ngram_fast as ng
from _ngram_core.text.sources import whole_text
from tests.interfaces import both

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd


def skippable_frame(data, variant=0):
    return struct.pack("<II", 0x184D2A50 + variant, len(data)) + data


COMPRESSORS = {
    "gzip": gzip.compress,
    "bzip2": bz2.compress,
    "xz": lzma.compress,
    "zstd": zstd.compress,
}
each_format = pytest.mark.parametrize("compress", COMPRESSORS.values(), ids=COMPRESSORS)


class Trickle(io.BytesIO):
    """A pipe that hands over a few bytes at a time."""

    def __init__(self, data, step):
        super().__init__(data)
        self.step = step

    def read1(self, size=-1):
        return super().read1(self.step)


@each_format
@given(
    pieces=st.lists(st.tuples(st.text("ab é\n"), st.sampled_from([0, 0, 4, 512])), min_size=1),
    step=st.sampled_from([1, 3, 1 << 20]),
)
def test_every_stream_is_read(compress, pieces, step):
    data = b"".join(compress(text.encode()) + bytes(padding) for text, padding in pieces)
    assert whole_text(Trickle(data, step)) == "".join(text for text, _ in pieces)


@both
@each_format
def test_padding_longer_than_a_block(via, compress):
    model = via.train(compress(b"a b\n") + bytes(1 << 21) + compress(b"c d\n" * 300_000))
    assert (model.count("a b"), model.count("c d")) == (1, 300_000)


@pytest.mark.parametrize("variant", [0, 15])
def test_skippable_frames(variant):
    skipped = skippable_frame(b"not text \xff", variant)
    data = skipped + zstd.compress(b"a b\n") + skipped + zstd.compress(b"c d\n") + skipped
    assert whole_text(io.BytesIO(data)) == "a b\nc d\n"


@pytest.mark.parametrize(
    "command",
    [["pzstd", "-1", "-p2"], ["zstd", "--long=31"], ["xz", "-0", "-T2"], ["bzip2", "-1"]],
    ids=" ".join,
)
def test_what_the_tools_write(command):
    if not shutil.which(command[0]):
        pytest.skip(f"{command[0]} is not installed")
    text = "".join(f"line {number}\n" for number in range(400_000))
    packed = subprocess.run([*command, "-c"], input=text.encode(), capture_output=True, check=True)
    assert whole_text(io.BytesIO(packed.stdout * 2)) == text * 2


@each_format
def test_damage_to_the_start_of_a_later_stream_is_an_error(compress):
    first, second = compress(b"a b\n"), compress(b"c d\n")
    for at in range(2):
        damaged = second[:at] + bytes([second[at] ^ 0x40]) + second[at + 1 :]
        with pytest.raises(ng.InputError, match="cannot be read to its end"):
            ng.train(io.BytesIO(first + damaged + first))


@each_format
def test_a_file_cut_anywhere_in_a_later_stream_is_an_error(compress):
    first, second = compress(b"a b\n"), compress(b"c d\n")
    for length in range(1, len(second)):
        with pytest.raises(ng.InputError, match="cannot be read to its end"):
            ng.train(io.BytesIO(first + second[:length]))


@each_format
@pytest.mark.parametrize("after", [b"plain text\n", b"\0\0\0\0x", b"\n"])
def test_other_data_after_a_stream_is_an_error(compress, after):
    with pytest.raises(ng.InputError, match="cannot be read to its end"):
        ng.train(io.BytesIO(compress(b"a b\n") + after))


@each_format
def test_arpa_files_and_counts_of_several_streams(compress, tmp_path):
    model = ng.train(["a b c", "b c"], 2, "witten-bell")
    model.to_arpa(tmp_path / "lm")
    model.to_counts(tmp_path / "counts")
    for path in tmp_path / "lm", tmp_path / "counts":
        lines = path.read_bytes().splitlines(keepends=True)
        path.write_bytes(bytes(4).join(map(compress, lines)))
    assert ng.load(tmp_path / "lm").score("a b") == pytest.approx(model.score("a b"), abs=1e-5)
    assert ng.train(tmp_path / "counts", 2, counts=True).count("b c") == 2


def test_text_that_starts_like_bzip2():
    assert ng.train(io.BytesIO(b"BZh is a word\n")).count("BZh is") == 1
