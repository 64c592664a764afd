"""Overfitting and domain mismatch: perplexity on training, held-out and other-domain text.

It needs the `demo` extra. Give it a file name such as chart.png, and the `plot` extra, for a chart.
"""

import sys
from pydoc_data.topics import topics

from state_of_the_union import sentences_of, speeches

import ngram_fast as ng


def main() -> None:
    addresses = speeches()
    training = sentences_of(text for i, text in enumerate(addresses) if i % 10)
    texts = {
        "training text": training[::10],
        "held-out addresses": sentences_of(addresses[::10]),
        "Python's manual": sentences_of(" ".join(text.split()) for text in topics.values()),
    }
    rows = ng.compare(training, texts, range(1, 6), ["add-one", "witten-bell", "kneser-ney"])
    print(*ng.tabulate(rows), sep="\n")
    print(
        "\nOn its own text a smoothed model keeps gaining with the order: it learns it by heart."
        "\nOn held-out text the gain soon ends, and on another subject there is hardly any."
    )
    if len(sys.argv) > 1:
        ng.draw(rows, sys.argv[1])


if __name__ == "__main__":
    main()
