"""Slow, obvious language models, written from the formulas. They share nothing with the library."""

import math
import re
from collections import Counter, defaultdict
from fractions import Fraction


def log10(probability):
    return math.log10(probability) if probability else -math.inf


def words_of(text):
    """Split at ASCII spaces, and then at the others unless one stands alone."""
    words = []
    for piece in map(bytes.decode, text.encode().split()):
        words += [piece] if len(piece) == 1 else re.findall(r"[\S\x1c-\x1f]+", piece)
    return words


class Reference:
    def __init__(self, sentences, order):
        self.order = order
        self.counts = Counter()
        for sentence in sentences:
            tokens = ["<s>", *sentence, "</s>"]
            for start in range(len(tokens)):
                for stop in range(start + 1, min(start + order, len(tokens)) + 1):
                    self.counts[tuple(tokens[start:stop])] += 1
        seen = {ngram[0] for ngram in self.counts} - {"<unk>", "<s>", "</s>"}
        self.vocabulary = ["<unk>", "<s>", "</s>"]
        self.vocabulary += sorted(seen, key=lambda word: (-self.counts[word,], word.encode()))
        self.known = set(self.vocabulary)
        self.size = len(self.vocabulary) - 1
        self.followers = self.by_context(self.counts)

    @staticmethod
    def by_context(counts):
        followers = defaultdict(Counter)
        for ngram, count in counts.items():
            if ngram != ("<s>",):
                followers[ngram[:-1]][ngram[-1]] = count
        return followers

    def counts_of_counts(self, length):
        return Counter(c for g, c in self.counts.items() if len(g) == length and g != ("<s>",))

    def ngram(self, context, word):
        return tuple(w if w in self.known else "<unk>" for w in [*context, word])[-self.order :]

    def logprob(self, word, context):
        ngram = self.ngram(context, word)
        return -math.inf if word == "<s>" else log10(self.probability(ngram[-1], ngram[:-1]))

    def token_scores(self, sentence, bos=True, eos=True):
        body = list(sentence)
        if body[:1] == ["<s>"]:
            bos, body = True, body[1:]
        if body[-1:] == ["</s>"]:
            eos, body = True, body[:-1]
        body = ["<unk>" if word in ("<s>", "</s>") else word for word in body]
        tokens = ["<s>"] * bos + body + ["</s>"] * eos
        scores = []
        for i in range(bos, len(tokens)):
            context = tokens[max(0, i - self.order) : i]
            ngram = self.ngram(context, tokens[i])
            matched = max([n for n in range(1, len(ngram) + 1) if ngram[-n:] in self.counts] or [1])
            scores.append((self.logprob(tokens[i], context), matched, ngram[-1] == "<unk>"))
        return scores

    def score(self, sentence, bos=True, eos=True):
        return sum(score for score, _, _ in self.token_scores(sentence, bos, eos))


class AddK(Reference):
    def __init__(self, sentences, order, k):
        super().__init__(sentences, order)
        self.k = k

    def probability(self, word, context):
        followers = self.followers[context]
        denominator = followers.total() + self.k * self.size
        return (followers[word] + self.k) / denominator if denominator else 0


class KneserNey(Reference):
    def __init__(self, sentences, order):
        super().__init__(sentences, order)
        predecessors = Counter(ngram[1:] for ngram in self.counts)
        adjusted = {
            ngram: count if len(ngram) == order or ngram[0] == "<s>" else predecessors[ngram]
            for ngram, count in self.counts.items()
            if ngram != ("<s>",)
        }
        self.adjusted = self.by_context(adjusted)
        self.discounts = {}
        for length in range(1, order + 1):
            n = Counter(count for ngram, count in adjusted.items() if len(ngram) == length)
            self.discounts[length] = [0, 0.5, 1, 1.5]
            if n[1] and n[2] and n[3]:
                y = n[1] / (n[1] + 2 * n[2])
                d = [1 - 2 * y * n[2] / n[1], 2 - 3 * y * n[3] / n[2], 3 - 4 * y * n[4] / n[3]]
                if min(d) > 0:
                    self.discounts[length] = [0, *d]

    def probability(self, word, context):
        lower = self.probability(word, context[1:]) if context else 1 / self.size
        followers = self.adjusted[context]
        if not followers:
            return lower
        discount = self.discounts[len(context) + 1]
        taken = sum(discount[min(count, 3)] for count in followers.values())
        kept = followers[word] - discount[min(followers[word], 3)]
        return (kept + taken * lower) / followers.total()


class WittenBell(Reference):
    def probability(self, word, context):
        lower = self.probability(word, context[1:]) if context else 1 / self.size
        followers = self.followers[context]
        if not followers:
            return lower
        return (followers[word] + len(followers) * lower) / (followers.total() + len(followers))


class Absolute(Reference):
    def __init__(self, sentences, order):
        super().__init__(sentences, order)
        self.discounts = {}
        for length in range(1, order + 1):
            n = self.counts_of_counts(length)
            self.discounts[length] = n[1] / (n[1] + 2 * n[2]) if n[1] and n[2] else 0.5

    def probability(self, word, context):
        lower = self.probability(word, context[1:]) if context else 1 / self.size
        followers, d = self.followers[context], self.discounts[len(context) + 1]
        if not followers:
            return lower
        return (max(followers[word] - d, 0) + d * len(followers) * lower) / followers.total()


class JelinekMercer(Reference):
    def __init__(self, sentences, order, weights):
        super().__init__(sentences, order)
        self.weights = weights

    def probability(self, word, context):
        lower = self.probability(word, context[1:]) if context else 1 / self.size
        followers, weight = self.followers[context], self.weights[len(context)]
        if not followers:
            return lower
        return weight * followers[word] / followers.total() + (1 - weight) * lower


class StupidBackoff(Reference):
    def probability(self, word, context):
        followers = self.followers[context]
        if followers[word] or not context:
            return max(followers[word], 1) / followers.total()
        return 0.3 * self.probability(word, context[1:])


class Katz(Reference):
    def __init__(self, sentences, order):
        super().__init__(sentences, order)
        self.discounted = {length: self.good_turing(length) for length in range(1, order + 1)}
        self.distributions = {}

    def good_turing(self, length):
        n = self.counts_of_counts(length)
        for k in 5, 4, 3, 2:
            if all(n[c] for c in range(1, k + 1)) and (k + 1) * n[k + 1] < n[1]:
                # Exactly, since a count that is not discounted at all must fail the test below.
                common = Fraction((k + 1) * n[k + 1], n[1])
                adjusted = {
                    c: (Fraction((c + 1) * n[c + 1], n[c]) - c * common) / (1 - common)
                    for c in range(1, k + 1)
                }
                if all(0 < adjusted[c] < c for c in adjusted):
                    return lambda count: float(adjusted.get(count, count))
        return lambda count: count - 0.5

    def distribution(self, context):
        if context not in self.distributions:
            words = [word for word in self.vocabulary if word != "<s>"]
            lower = self.distribution(context[1:]) if context else dict.fromkeys(words, 1)
            followers = self.followers[context]
            kept = {w: self.discounted[len(context) + 1](c) for w, c in followers.items()}
            total = followers.total() + (kept == followers)
            others = sum(lower[word] for word in words if word not in kept)
            total = total if others else sum(kept.values())
            leftover = 1 - sum(kept.values()) / total
            self.distributions[context] = {
                w: kept[w] / total if w in kept else leftover * lower[w] / others for w in words
            }
        return self.distributions[context]

    def probability(self, word, context):
        return self.distribution(context)[word]


class Arpa(Reference):
    """The back-off recursion over a dictionary of n-grams, each with a log10 and a back-off."""

    def __init__(self, entries):
        self.counts = self.entries = {("<unk>",): (-100, 0), **entries}
        self.order = max(map(len, entries))
        self.known = {ngram[0] for ngram in self.entries}

    @classmethod
    def read(cls, path):
        rows = [line.split("\t") for line in path.read_text("utf-8").split("\n") if "\t" in line]
        return cls({tuple(r[1].split(" ")): (float(r[0]), float([*r, 0][2])) for r in rows})

    def probability(self, word, context):
        if (*context, word) in self.entries:
            return 10 ** self.entries[*context, word][0]
        return 10 ** self.entries.get(context, (0, 0))[1] * self.probability(word, context[1:])


def falling_weights(order):
    return [0.9 / n**0.5 for n in range(1, order + 1)]


# For each smoothing: the options to train with at an order, and its reference.
SMOOTHINGS = {
    "add-one": (lambda _: {}, lambda sentences, order: AddK(sentences, order, 1)),
    "add-k": (lambda _: {"k": 0.03}, lambda sentences, order: AddK(sentences, order, 0.03)),
    "mle": (lambda _: {}, lambda sentences, order: AddK(sentences, order, 0)),
    "good-turing": (lambda _: {}, Katz),
    "witten-bell": (lambda _: {}, WittenBell),
    "absolute": (lambda _: {}, Absolute),
    "interpolated": (
        lambda order: {"weights": falling_weights(order)},
        lambda sentences, order: JelinekMercer(sentences, order, falling_weights(order)),
    ),
    "stupid-backoff": (lambda _: {"alpha": 0.3}, StupidBackoff),
    "kneser-ney": (lambda _: {}, KneserNey),
}
