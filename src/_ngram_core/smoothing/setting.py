"""Declaring an estimator's numeric option."""

from typing import NamedTuple

from _ngram_core.runtime import options


class Setting(NamedTuple):
    """Annotates a parameter. It is then checked, stored with the model and given a flag."""

    least: float
    most: float
    # The flag's line in the command's help.
    help: str

    def checked(self, name: str, value: object) -> float:
        return options.number(name, value, self.least, self.most)
