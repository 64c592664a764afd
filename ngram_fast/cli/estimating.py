"""The arguments of the verbs that smooth. Listing the estimators imports them all."""

from _ngram_core.smoothing.registry import ESTIMATORS, setting_helps
from ngram_fast.cli.arguments import PATH, list_of, option, quantize, storage, together

weighting = together(
    option("--weights", **list_of(float), help="Interpolation weights, as in 0.7,0.3."),
    option("--tune-on", **PATH, help="Held-out text to fit the weights on."),
)
estimating = together(
    option("--order", type=int, help="The length of the longest n-gram."),
    option("--smoothing", help=f"One of {', '.join(ESTIMATORS)}."),
    storage,
    option("--cutoffs", **list_of(int), help="Drop n-grams seen at most this often, as in 0,0,1."),
    quantize,
    *(
        option(f"--{name.replace('_', '-')}", type=float, help=text)
        for name, text in setting_helps().items()
    ),
    weighting,
)
