"""What importing costs, and that the reference and the stubs say what is there."""

import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

import ngram_fast as ng
from tests.corpora import train

DOCS = Path(__file__).parents[2] / "docs"
OPTIONAL = {"dask", "distributed", "fsspec", "matplotlib", "flashlight", "torch"}
SLOW = {
    "click",
    "rich",
    "xopen",
    "rapidfuzz",
    "psutil",
    "_ngram_core.table.table",
    "_ngram_core.smoothing",
}


def imported_by(code):
    command = [sys.executable, "-c", f"import sys, ngram_fast as ng; {code}; print(*sys.modules)"]
    return set(subprocess.run(command, capture_output=True, text=True, check=True).stdout.split())


def test_a_program_imports_only_what_it_uses(tmp_path):
    train(["a b"], output=tmp_path / "model")
    assert not imported_by(f"ng.load({str(tmp_path / 'model')!r}).score('a')") & (OPTIONAL | SLOW)
    everything = imported_by("from ngram_fast import *; train(['a']).sample()")
    assert "_ngram_core.table.table" in everything
    assert not everything & OPTIONAL


def test_a_name_that_does_not_exist():
    with pytest.raises(AttributeError, match="no attribute 'trian'"):
        _ = ng.trian


def test_compiled_modules_keep_to_the_layers_too():
    """Import-linter holds the Python files to the layers, but does not see compiled modules."""
    root = DOCS.parent
    (contract,) = tomllib.loads((root / "pyproject.toml").read_text())["tool"]["importlinter"][
        "contracts"
    ]
    heights = {
        name.removeprefix("_ngram_core."): -place
        for place, layer in enumerate(contract["layers"])
        for name in layer.split(" | ")
    }
    core = root / "src/_ngram_core"
    files = [*core.rglob("*.pyx"), *core.rglob("*.pxd"), *core.glob("*/**/*.py")]
    assert files
    for path in files:
        own = path.relative_to(core).parts[0]
        used = re.findall(r"^ *from (?:_ngram_core\.(\w+)|(ngram_fast)\b)", path.read_text(), re.M)
        for other in {folder or package for folder, package in used} - {own}:
            assert heights[other] < heights[own], f"{path} uses {other}"
