"""Slow, obvious language models, written from the formulas. They share nothing with the library."""

import math
from collections import Counter, defaultdict


def log10(probability):
    return math.log10(probability) if probability else -math.inf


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


# For each smoothing: the options to train with, and its reference.
SMOOTHINGS = {
    "add-one": ({}, lambda sentences, order: AddK(sentences, order, 1)),
    "add-k": ({"k": 0.03}, lambda sentences, order: AddK(sentences, order, 0.03)),
    "mle": ({}, lambda sentences, order: AddK(sentences, order, 0)),
    "kneser-ney": ({}, KneserNey),
}
