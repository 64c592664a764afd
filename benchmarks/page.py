"""Writing a run's figures into docs/benchmarks.md, and drawing its chart."""

import platform
import re
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

import psutil
from matplotlib import rc_context
from matplotlib.figure import Figure

PAGE = Path(__file__).parents[1] / "docs/benchmarks.md"
HEADING = "| | ngram_fast | peer | ratio |\n|---|---|---|---|\n"
# The rows in the chart: each is the lowest ratio among those whose names match.
CHARTED = {
    "score": r"`score`, \d-gram",
    "score, small model": r"`score`, Penn",
    "score, characters": r"characters, order 6: `score`",
    "score_batch, one thread": r"`score_batch`, one thread",
    "step": r"`step`, ",
    "step_batch": r"`step_batch`, ",
    "ngram-fast score, large file": r"`ngram-fast score` on 44M",
    "ngram-fast score, one line": r"`ngram-fast score` on one",
    "text to model file": r"text to model file, .*`both`",
    "text to model file, in 2 GB": r"200M tokens to a model file",
    "text to ARPA": r"text to ARPA",
    "ARPA to model file": r"ARPA to model file",
    "CTC decoding (pyctcdecode)": r"time per frame, .*pyctcdecode",
    "score, 8-bit trie": r"its `score`",
}


def _block(name):
    return re.compile(rf"(?<=<!-- {name} -->\n).*?(?=<!-- end -->)", re.DOTALL)


def _rows(text):
    cells = ([cell.strip() for cell in line.split("|")[1:-1]] for line in text.splitlines())
    return {row[0]: row for row in cells if len(row) == 4 and row[0].strip("-")}


def _hardware():
    processor = platform.machine()
    with suppress(OSError, TypeError):
        processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[1]
    return (
        f"{psutil.cpu_count()} cores of {processor}, {psutil.virtual_memory().total / 1e9:.0f} GB, "
        f"{platform.system()}, Python {platform.python_version()}, numpy {version('numpy')}, "
        f"{platform.python_compiler()}.\n"
    )


def update(tables, complete):
    """`tables` has each benchmark file's rows. Those that are not `complete` keep their others."""
    text = _block("hardware").sub(lambda _: _hardware(), PAGE.read_text("utf-8"), 1)
    for name, rows in tables.items():
        if not (old := _block(name).search(text)):
            raise LookupError(f"{PAGE} needs a place for the table {name}")
        rows = ({} if name in complete else _rows(old[0])) | {row[0]: row for row in rows}
        lines = "".join(f"| {' | '.join(row)} |\n" for row in rows.values())
        text = text[: old.start()] + HEADING + lines + text[old.end() :]
    PAGE.write_text(text, "utf-8")
    _draw(_rows(text))


def _draw(rows):
    ratios = {}
    for label, pattern in CHARTED.items():
        cells = (row[3] for name, row in rows.items() if re.match(pattern, name))
        if found := [float(cell.removeprefix("over ")[:-1]) for cell in cells]:
            ratios[label] = min(found)
    figure = Figure(figsize=(7, 0.3 * len(ratios) + 0.8), layout="constrained")
    axes = figure.subplots()
    colours = ["tab:blue" if ratio >= 1 else "tab:red" for ratio in ratios.values()]
    bars = axes.barh(list(ratios), [ratio - 1 for ratio in ratios.values()], left=1, color=colours)
    axes.bar_label(bars, [f"{ratio:.2g}x" for ratio in ratios.values()], padding=3)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set(xscale="log", xlim=(0.005, 30), xlabel="times as quick as KenLM, at worst")
    axes.set_xticks(ticks := [0.01, 0.1, 1, 10], map(str, ticks))
    axes.invert_yaxis()
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "0"}):
        figure.savefig(PAGE.with_suffix(".svg"), metadata={"Date": None, "Creator": None})
