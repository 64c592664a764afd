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
HEADING = "| Job | ngram_fast | Peer | Ratio |\n|---|---|---|---|\n"
# The rows that open the page, and their labels in the chart. No other table repeats them.
HEADLINES = {
    "`score` with a 5-gram, against KenLM": "Score sentences (KenLM)",
    "`score_batch` on one thread, against KenLM's `score`": "Score a batch, one thread (KenLM)",
    "`step` with a 5-gram, against KenLM's `BaseScore`": "Score word by word (KenLM)",
    "`score` with an 8-bit 5-gram trie, against KenLM's": "Score with a small file (KenLM's trie)",
    "`score` with a character 6-gram of mixed English, against KenLM's 6-gram": (
        "Score characters (KenLM)"
    ),
    "Opening a model and scoring one sentence, against KenLM": "Open and score once (KenLM)",
    "`ngram-fast score` on one line, against KenLM's `query`": "The command on one line (KenLM)",
    "Training a 5-gram, against KenLM": "Train (KenLM)",
    "Importing a 5-gram from ARPA, against `build_binary`": "Import ARPA (KenLM)",
    "`count` of a 5-gram, against tokengrams": "Count an n-gram (tokengrams)",
    "Decoding a frame of speech, against ctc-beam-decoder": "Decode speech (ctc-beam-decoder)",
    "Decoding a frame of OCR, against ctc-beam-decoder": "Decode OCR (ctc-beam-decoder)",
}


def _block(name):
    return re.compile(rf"(?<=<!-- {name} -->\n).*?(?=<!-- end -->)", re.DOTALL)


def _rows(text):
    cells = ([cell.strip() for cell in line.split("|")[1:-1]] for line in text.splitlines())
    return {row[0]: row for row in cells if len(row) == 4 and row[0] not in ("Job", "---")}


def _hardware():
    processor = platform.machine()
    with suppress(OSError, TypeError):
        processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[1]
    return (
        f"{psutil.cpu_count()} cores of {processor}, {psutil.virtual_memory().total / 1e9:.0f} GB, "
        f"{platform.system()}, Python {platform.python_version()}, numpy {version('numpy')}, "
        f"{platform.python_compiler()}.\n"
    )


def _with_table(text, name, rows):
    lines = "".join(f"| {' | '.join(row)} |\n" for row in rows)
    return _block(name).sub(lambda _: HEADING + lines, text, 1)


def update(tables, complete):
    """`tables` has each benchmark file's rows. Those that are not `complete` keep their others."""
    text = _block("hardware").sub(lambda _: _hardware(), PAGE.read_text("utf-8"), 1)
    headlines = _rows(_block("headlines").search(text)[0])
    for name, measured in tables.items():
        if not (old := _block(name).search(text)):
            raise LookupError(f"{PAGE} needs a place for the table {name}")
        rows = ({} if name in complete else _rows(old[0])) | {row[0]: row for row in measured}
        headlines |= {job: rows.pop(job) for job in HEADLINES if job in rows}
        text = _with_table(text, name, rows.values())
    headlines = [headlines[job] for job in HEADLINES if job in headlines]
    PAGE.write_text(_with_table(text, "headlines", headlines), "utf-8")
    if headlines:
        _draw({HEADLINES[job]: float(ratio.removesuffix("x")) for job, *_, ratio in headlines})


def _draw(ratios):
    figure = Figure(figsize=(7.5, 0.3 * len(ratios) + 0.8), layout="constrained")
    axes = figure.subplots()
    colours = ["tab:blue" if ratio >= 1 else "tab:red" for ratio in ratios.values()]
    bars = axes.barh(list(ratios), [ratio - 1 for ratio in ratios.values()], left=1, color=colours)
    axes.bar_label(bars, [f"{ratio:.2g}x" for ratio in ratios.values()], padding=3)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set(xscale="log", xlim=(0.005, 30), xlabel="times as fast as the peer")
    axes.set_xticks(ticks := [0.01, 0.1, 1, 10], map(str, ticks))
    axes.invert_yaxis()
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "0"}):
        figure.savefig(PAGE.with_suffix(".svg"), metadata={"Date": None, "Creator": None})
