"""Opening the model that a verb is given."""

from pathlib import Path

import ngram_fast as ng
from ngram_fast.cli.console import progress_bars


def load_model(path: Path) -> ng.Model:
    """An import may take minutes, so it shows its progress."""
    with progress_bars() as progress:
        return ng.load(path, progress=progress)
