"""What `Model.evaluate` returns."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Evaluation:
    """How well a model predicts a text. `Model.evaluate` returns it.

    Attributes
    ----------
    perplexity : float
        `10 ** (-logprob / tokens)`. Lower is better. It is infinite if a token has probability 0.
    perplexity_without_unknown : float
        The perplexity over the known words and `</s>` alone.
    bits_per_token : float
        The cross-entropy, which is the perplexity's logarithm to base 2.
    logprob : float
        The log10 probability of the whole text.
    sentences : int
        The number of sentences. Blank lines are not counted.
    tokens : int
        The number of tokens that were scored: the words, and one `</s>` for each sentence.
    unknown : int
        How many of those were scored as `<unk>`.

    Examples
    --------
    >>> import ngram_fast as ng
    >>> model = ng.train(["the cat sat", "the cat ran", "a dog ran"], order=2)
    >>> result = model.evaluate(["the cat sat", "a bird ran"])
    >>> result.sentences, result.tokens, result.unknown, round(result.bits_per_token, 2)
    (2, 8, 1, 2.31)
    """

    perplexity: float
    perplexity_without_unknown: float
    bits_per_token: float
    logprob: float
    sentences: int
    tokens: int
    unknown: int
