"""Classifying with character models: python classify.py TEXT A.txt B.txt ...

Each file is a sample of one class: a language, or an organism's DNA. The class whose model gives
the text the highest probability wins.
"""

import sys
from pathlib import Path

import ngram_fast as ng

text, samples = sys.argv[1], list(map(Path, sys.argv[2:]))
# With one alphabet for all, no model gains from knowing fewer characters.
alphabet = ng.train(samples, 1, unit="char").vocabulary
scores = {
    sample.stem: ng.train(sample, 5, "witten-bell", unit="char", vocabulary=alphabet).score(text)
    for sample in samples
}
for name in sorted(scores, key=lambda name: -scores[name]):
    print(f"{name}\t{scores[name]:.1f}")
