"""The arguments of the verbs that smooth. Listing the estimators imports them all."""

from _ngram_core.smoothing.registry import ESTIMATORS, setting_helps
from ngram_fast.cli.arguments import PATH, list_of, option, quantize, storage, together

weighting = together(
    option(
        "--weights",
        **list_of(float),
        help="The weights to interpolate with, such as 0.7,0.3: one for each model of a mixture, "
        "or for each order of interpolated smoothing, from the unigrams up.",
    ),
    option("--tune-on", **PATH, help="A file of held-out text to fit those weights to."),
)
estimating = together(
    option("--order", type=int, help="The length of the longest n-gram."),
    option(
        "--smoothing",
        help=f"How counts become probabilities. It is one of these: {', '.join(ESTIMATORS)}.",
    ),
    storage,
    option(
        "--cutoffs",
        **list_of(int),
        help="For each order, drop the n-grams that occur at most this often, such as 0,0,1. The "
        "first number must be 0, and the last also serves the higher orders.",
    ),
    quantize,
    *(
        option(f"--{name.replace('_', '-')}", type=float, help=text)
        for name, text in setting_helps().items()
    ),
    weighting,
)
