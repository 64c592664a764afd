"""The arguments of the verbs that smooth. Listing the estimators imports them all."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from ngram_fast.cli.arguments import listed
from ngram_fast.smoothing.registry import ESTIMATORS

Smoothing = Annotated[str | None, Option(help=f"One of {', '.join(ESTIMATORS)}.")]
K = Annotated[float | None, Option("--k", help="What add-k adds. Default: 0.1.")]
Discount = Annotated[float | None, Option(help="For absolute. Default: estimated.")]
Alpha = Annotated[float | None, Option(help="For stupid-backoff. Default: 0.4.")]
Weights = Annotated[str | None, Option(help="Interpolation weights, as in 0.7,0.3.")]
TuneOn = Annotated[Path | None, Option(help="Held-out text to fit the weights on.")]


def smoothing_settings(
    k: float | None,
    discount: float | None,
    alpha: float | None,
    weights: str | None,
    tune_on: Path | None,
) -> dict[str, Any]:
    numbers = listed("weights", weights, float)
    return {"k": k, "discount": discount, "alpha": alpha, "weights": numbers, "tune_on": tune_on}
