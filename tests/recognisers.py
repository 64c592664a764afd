"""What a recogniser might put out, for the decoder's tests."""

from itertools import pairwise

import numpy as np

AZ = "abcdefghijklmnopqrstuvwxyz"
TEXT = ["the cat sat", "the cat ate the rat", "a cat sat", "the hat"] * 3
LABELS = ["<pad>", "|", *"acehrst_", "<s>"]
LETTERS = ["<blank>", " ", *AZ]
BLURRED = [*"the|", {"c": 0.4, "e": 0.6}, *"at|sat"]
UNPRUNED = {"beam": 10_000, "threshold": 500, "label_threshold": 500}


def frames_for(steps, labels=LABELS, blank=0):
    """Each step is a label, a column, or a dictionary of probabilities. A blank follows each."""
    columns = {label: column for column, label in reversed(list(enumerate(labels)))}
    rows = np.full((2 * len(steps), len(labels)), 1e-7, np.float32)
    rows[1::2, blank] = 1
    for row, step in zip(rows[::2], steps, strict=True):
        for label, probability in (step if isinstance(step, dict) else {step: 1}).items():
            row[columns[label] if isinstance(label, str) else label] = probability
    return np.log(rows)


def noisy(steps, labels, seed, noise=3.0):
    """Frames in which labels and blanks last a while, and other labels sometimes win."""
    random = np.random.default_rng(seed)
    frames = np.maximum(frames_for(steps, labels), -9)
    frames = frames.repeat(random.integers(1, 4, len(frames)), axis=0)
    return frames + random.normal(0, noise, frames.shape).astype(np.float32)


def recordings(path):
    """Return the labels, inputs and transcripts of a file in the data folder."""
    with np.load(path) as data:
        if "top" in data:
            frames = np.full((len(data["top"]), len(data["labels"])), -30, np.float32)
            np.put_along_axis(frames, data["columns"].astype(int), data["top"], axis=1)
        else:
            frames = data["logprobs"].astype(np.float32)
        items = [frames[start:stop] for start, stop in pairwise(data["offsets"])]
        return data["labels"].tolist(), items, data["texts"].tolist()
