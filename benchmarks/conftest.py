"""The text, the peers' models and the table of ratios that the benchmarks share."""

import compileall
import os
import shutil
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import pytest

import _ngram_core
import ngram_fast
from benchmarks import corpus, page
from benchmarks.builds import Builds, seconds

CACHE = Path(os.environ.get("NGRAM_FAST_BENCH", Path(__file__).parents[1] / ".cache/bench"))
TABLES = defaultdict(list)


@pytest.fixture(scope="session", autouse=True)
def _compiled():
    """An installed package has its bytecode, so starting must not be timed with making that."""
    for package in ngram_fast, _ngram_core:
        compileall.compile_dir(Path(package.__file__).parent, quiet=1)


@pytest.fixture(scope="session")
def texts():
    """The folder with train.txt, heldout.txt and the Penn Treebank."""
    import treebank

    if shutil.which("apt-get"):
        corpus.build(CACHE)
    elif not (CACHE / "train.txt").exists():
        pytest.skip(f"without Debian's packages, put train.txt and heldout.txt in {CACHE}")
    for part, text in treebank.penn.items():
        # lmplz refuses a literal <unk>.
        (CACHE / f"penn-{part}.txt").write_text(text.replace("<unk>", "UNK"))
    return CACHE


@pytest.fixture(scope="session")
def builds(texts, tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    yield Builds(texts, folder)
    shutil.rmtree(folder)


@pytest.fixture
def figure(request):
    """Add a row to this file's table."""
    rows = TABLES[request.path.stem]
    return lambda name, ours, peer="", ratio="": rows.append((name, ours, peer, ratio))


@dataclass
class Race:
    ours: float
    peer: float

    def cells(self, per, unit):
        """Our time, the peer's, and how many times quicker we are."""
        digits = 0 if unit == "ns" else 2
        times = (f"{taken / per:,.{digits}f} {unit}" for taken in (self.ours, self.peer))
        return *times, f"{self.peer / self.ours:.2f}x"


@pytest.fixture
def race():
    """Time us and a peer in turns, so that both meet the same noise; keep each one's best."""

    def run(ours, peer, rounds=7):
        times = [(seconds(peer), seconds(ours)) for _ in range(rounds)]
        return Race(min(mine for _, mine in times), min(theirs for theirs, _ in times))

    return run


def pytest_addoption(parser):
    parser.addoption("--write-page", action="store_true", help="Update docs/benchmarks.md.")


def pytest_terminal_summary(terminalreporter, config):
    terminalreporter.section("figures")
    for row in (row for rows in TABLES.values() for row in rows):
        terminalreporter.line(f"| {' | '.join(row)} |")
    if config.getoption("--write-page"):
        gaps = terminalreporter.stats.keys() & {"deselected", "skipped", "failed", "error"}
        is_whole = not gaps and not any("::" in argument for argument in config.args)
        page.update(
            {name: rows for name, rows in TABLES.items() if rows}, TABLES if is_whole else ()
        )
