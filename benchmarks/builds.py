"""Building models with both tools' commands, once a run, noting time and peak memory."""

import shutil
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import pytest

# A child starts with its parent's peak memory on record, so a small process goes in between.
LAUNCHER = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024)
"""
LMPLZ_MEMORY = "1G"


@dataclass(frozen=True)
class Build:
    path: Path
    seconds: float
    peak_bytes: int

    @property
    def size(self):
        return self.path.stat().st_size

    def cells(self, peer):
        return (
            f"{self.seconds:.1f} s",
            f"{peer.seconds:.1f} s",
            f"{peer.seconds / self.seconds:.1f}x",
        )

    def warm(self):
        """Return the path, with the whole file in the page cache."""
        with open(self.path, "rb", buffering=0) as file:
            while file.read(1 << 26):
                pass
        return str(self.path)


class Builds:
    def __init__(self, texts, folder):
        self.texts, self.folder, self.done = texts, folder, {}

    def run(self, name, command):
        """`command` takes the output path and gives the arguments."""
        if name not in self.done:
            arguments = [str(argument) for argument in command(self.folder / name)]
            if not shutil.which(arguments[0]):
                pytest.skip(f"{arguments[0]} is not on PATH")
            started = time.perf_counter()
            result = subprocess.run(
                [sys.executable, "-S", "-c", LAUNCHER, *arguments], capture_output=True, text=True
            )
            seconds = time.perf_counter() - started
            assert result.returncode == 0, result.stderr
            self.done[name] = Build(self.folder / name, seconds, int(result.stdout))
        return self.done[name]

    def command(self, name, *arguments):
        return self.run(
            name, lambda out: [sys.executable, "-m", "ngram_fast", *arguments, "-o", out]
        )

    def ours(self, text, order, smoothing, storage="both"):
        options = ["--order", order, "--smoothing", smoothing, "--storage", storage]
        name = f"{text}-{order}-{smoothing}-{storage}.ngf"
        return self.command(name, "train", self.texts / f"{text}.txt", *options)

    def lmplz(self, text, order):
        source = self.texts / f"{text}.txt"
        options = ["-o", order, "-S", LMPLZ_MEMORY, "-T", self.folder, "--text", source]
        return self.run(f"{text}-{order}.arpa", lambda out: ["lmplz", *options, "--arpa", out])

    def build_binary(self, text, order, *options):
        arpa = self.lmplz(text, order)
        name = f"{text}-{order}{''.join(options)}.bin"
        return self.run(name, lambda out: ["build_binary", *options, arpa.warm(), out])

    def kenlm(self, text, order):
        """Both steps from text to a probing model."""
        steps = self.lmplz(text, order), self.build_binary(text, order)
        seconds, peak = sum(s.seconds for s in steps), max(s.peak_bytes for s in steps)
        return Build(steps[1].path, seconds, peak)
