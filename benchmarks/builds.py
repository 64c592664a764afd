"""Building models with both tools' commands, once a run, noting time and peak memory."""

import shutil
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import pytest

# A child starts with its parent's peak memory on record, so a small process goes in between. The
# system's record has only the largest process, so the peaks of the command's helpers are added.
LAUNCHER = """
import contextlib, glob, re, resource, subprocess, sys, threading, time
command, helpers = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL), {}
def watch():
    while not time.sleep(0.1):
        with contextlib.suppress(OSError, TypeError):
            for children in glob.glob(f"/proc/{command.pid}/task/*/children"):
                for pid in open(children).read().split():
                    status = open(f"/proc/{pid}/status").read()
                    helpers[pid] = int(re.search(r"VmHWM:\\s*(\\d+)", status)[1])
threading.Thread(target=watch, daemon=True).start()
if command.wait():
    sys.exit(1)
print((resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss + sum(helpers.values())) * 1024)
"""
HELD_OUT = {"train": "heldout", "second-train": "second-heldout", "penn-train": "penn-test"}
LMPLZ_MEMORY = "1G"


def seconds(work):
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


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

    def held_out(self, text):
        if not (path := self.texts / f"{HELD_OUT[text]}.txt").exists():
            pytest.skip(f"there is no {path}")
        return path.read_text("utf-8").splitlines()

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
            taken = time.perf_counter() - started
            assert result.returncode == 0, result.stderr
            self.done[name] = Build(self.folder / name, taken, int(result.stdout))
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
        taken, peak = sum(s.seconds for s in steps), max(s.peak_bytes for s in steps)
        return Build(steps[1].path, taken, peak)
