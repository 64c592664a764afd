"""How a table or a model was smoothed, and the rule by which it is scored."""

from typing import Annotated, Any, Literal, TypeAlias

from _ngram_core.runtime.records import Record

# Only the rule decides how stored numbers become scores. docs/format.md defines each.
Rule: TypeAlias = Literal["backoff", "stupid backoff", "counting", "counting with totals"]
Amount: TypeAlias = Annotated[float, 0, 1e100]


class Smoothing(Record):
    """What an estimator was asked to do, and what it found. `info` shows what it found."""

    name: str = ""
    # The arguments with which it can be run again on the model's counts.
    options: dict[str, Any] | None = None
    # What the counting rules add to each count. Other rules ignore it.
    k: Amount | None = None
    # What the rule "stupid backoff" multiplies by at each step down. Other rules ignore it.
    alpha: Amount | None = None
    # Each order's discounts, and the orders that had too few counts to estimate them.
    discounts: list[list[float]] | None = None
    fallback_orders: list[int] | None = None
    # A mixture's weight for each model, or linear interpolation's for each order.
    weights: list[Amount] | None = None
    # How many classes a class model has.
    classes: int | None = None
    # Anything else that an estimator reports. No reader acts on it.
    notes: dict[str, Any] | None = None
    # The bits that each probability and back-off was rounded to.
    quantized: Annotated[int, 4, 16] | None = None

    def updated(self, **fields: Any) -> "Smoothing":
        return Smoothing(**(vars(self) | fields))
