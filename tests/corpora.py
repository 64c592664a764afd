"""Generated text, and small helpers that many tests share."""

import random
import warnings

from hypothesis import strategies as st

import ngram_fast as ng

# Their lengths lie around the sizes at which the vocabulary changes how it stores a word.
WORDS = [
    *"abcd",
    "é",
    "seven77",
    "eight888",
    "nine99999",
    "fifteen-fifteen",
    "sixteen-sixteen!",
    "sixteen-sixteen?",
    "<unk>",
]
sentences = st.lists(st.sampled_from(WORDS[:3]) | st.sampled_from(WORDS), min_size=1, max_size=9)
corpora = st.lists(sentences, min_size=1, max_size=25)
queries = st.lists(
    st.sampled_from(WORDS[:3]) | st.sampled_from([*WORDS, "never", "<s>", "</s>"]), max_size=9
)


def zipf_corpus(sentences, words, seed):
    """Sentences with frequent and rare words, in which the word before matters."""
    rng = random.Random(seed)
    lines = []
    for _ in range(sentences):
        ranks = [0]
        for _ in range(rng.randint(1, 14)):
            rank = int(words ** rng.random())
            ranks.append((ranks[-1] * 7 + rank % 3) % words if rng.random() < 0.4 else rank)
        lines.append(" ".join(f"w{rank}" for rank in ranks[1:]))
    return lines


def train(*args, **options):
    """Train without the warning that small corpora raise."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ng.DiscountWarning)
        return ng.train(*args, **options)
