"""Rescoring, sentence completion and spelling correction. It needs the `demo` extra."""

import random
import string

from state_of_the_union import sentences_of, speeches

import ngram_fast as ng


def with_slip(word: str, rng: random.Random) -> str:
    """Drop, add, change or swap a letter. Some slips make another real word."""
    at, letter = rng.randrange(len(word) - 1), rng.choice(string.ascii_lowercase)
    first, second = word[at : at + 2]
    middle = rng.choice([second, first + letter + second, letter + second, second + first])
    return word[:at] + middle + word[at + 2 :]


def report_corrections(model: ng.Model, sentences: list[str]) -> None:
    rng = random.Random(0)
    outcomes: dict[str, list[bool]] = {"non-words": [], "real words": [], "correct words": []}
    for meant in map(str.split, sentences):
        slips = [len(word) > 2 and word.isalpha() and rng.random() < 0.1 for word in meant]
        typed = [with_slip(w, rng) if slip else w for w, slip in zip(meant, slips, strict=True)]
        found = ng.correct(model, " ".join(typed)).split()
        for right, before, after in zip(meant, typed, found, strict=True):
            kind = "real words" if before in model.vocabulary else "non-words"
            outcomes["correct words" if before == right else kind].append(after == right)
    for kind in "non-words", "real words":
        print(f"  fixed {sum(outcomes[kind])} of {len(outcomes[kind])} slips that made {kind}")
    kept = outcomes["correct words"]
    print(f"  broke {len(kept) - sum(kept)} of {len(kept)} correct words")


def main() -> None:
    addresses = speeches()
    training = sentences_of(text for i, text in enumerate(addresses) if i % 10)
    model = ng.train(training, 3, "kneser-ney", normalize="lower,punctuation")

    print("rescoring")
    nbest = [("we must wreck a nice peach", -4.1), ("we must recognize speech", -4.6)]
    for text, score in ng.rescore(model, nbest):
        print(f"  {score:6.1f} {text}")

    print("completion")
    print(" ", [word for word, _ in model.predict("the american", k=3, prefix="p")])
    print(" ", *model.sample(prompt="it is the duty", temperature=0, max_length=8))

    print("spelling")
    print(" ", ng.correct(model, "Their are problems wit this sentence."))
    report_corrections(model, sentences_of(addresses[::10])[::30])


if __name__ == "__main__":
    main()
