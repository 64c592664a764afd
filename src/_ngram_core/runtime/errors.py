"""The errors and warnings that the library raises for bad files and bad data.

Users import them from `ngram_fast`, so that is the module which tracebacks and pickles name.
"""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

PUBLIC_MODULE = "ngram_fast"


class Error(Exception):
    """The base of the errors for bad files, data and options. The message gives the cause.

    Examples
    --------
    >>> import ngram_fast as ng
    >>> try:
    ...     ng.train([])
    ... except ng.Error as error:
    ...     print(error)
    the corpus is empty: it has no line or sentence with a word in it
    """

    __module__ = PUBLIC_MODULE


class InputError(Error, ValueError):
    """A corpus or another input is not what the call needs. It is also a `ValueError`.

    The error for a file that does not exist is a `FileNotFoundError` as well.

    Examples
    --------
    >>> import ngram_fast as ng
    >>> ng.train([])
    Traceback (most recent call last):
        ...
    ngram_fast.InputError: the corpus is empty: it has no line or sentence with a word in it
    """

    __module__ = PUBLIC_MODULE


class OptionError(Error, ValueError):
    """An option or argument has a value that the call cannot take. It is also a `ValueError`.

    Examples
    --------
    >>> import ngram_fast as ng
    >>> ng.train(["the cat sat"], order=0)
    Traceback (most recent call last):
        ...
    ngram_fast.OptionError: order must be a whole number from 1 to 128; got 0
    """

    __module__ = PUBLIC_MODULE


class ModelFileError(Error):
    """A model's file is damaged, too new or no model at all, or has changed while in use.

    Examples
    --------
    >>> import ngram_fast as ng
    >>> from pathlib import Path
    >>> Path("empty.ngf").touch()
    >>> try:
    ...     ng.load("empty.ngf")
    ... except ng.ModelFileError:
    ...     print("not a model")
    not a model
    """

    __module__ = PUBLIC_MODULE


class UnsupportedError(Error):
    """This model cannot do what was asked, or it is closed, or an optional package is missing.

    Examples
    --------
    >>> import ngram_fast as ng
    >>> ng.train(["the cat sat"]).classes()
    Traceback (most recent call last):
        ...
    ngram_fast.UnsupportedError: this is not a class model
    """

    __module__ = PUBLIC_MODULE


class ResourceError(Error, OSError):
    """A job needs more memory or disk than it has. It is also an `OSError`.

    Any earlier file at the job's output is left as it was.

    Examples
    --------
    >>> import ngram_fast as ng
    >>> try:
    ...     print(ng.train(["the cat sat"], memory="256M"))
    ... except ng.ResourceError as error:
    ...     print("give it more memory or disk:", error)
    <Model: add-one word 3-gram>
    """

    __module__ = PUBLIC_MODULE

    def __str__(self) -> str:
        return self.strerror or super().__str__()


class DiscountWarning(UserWarning):
    """The corpus is too small or too regular to estimate some order's discounts.

    The model is trained all the same, with fixed discounts for the orders that the message names.

    Examples
    --------
    >>> import ngram_fast as ng
    >>> import warnings
    >>> with warnings.catch_warnings(record=True, action="always") as caught:
    ...     model = ng.train(["the cat sat"], smoothing="kneser-ney")
    >>> caught[0].category is ng.DiscountWarning
    True
    """

    __module__ = PUBLIC_MODULE


class ArpaWarning(UserWarning):
    r"""An ARPA file or a KenLM binary has a fault that does not keep it from loading.

    Examples
    --------
    >>> import ngram_fast as ng
    >>> import warnings
    >>> with open("odd.arpa", "w") as file:
    ...     print("\\data\\\nngram 1=9\n\\1-grams:\n-99 <s>\n0 </s>\n\\end\\", file=file)
    >>> with warnings.catch_warnings(record=True, action="always") as caught:
    ...     model = ng.load("odd.arpa")
    >>> caught[0].category is ng.ArpaWarning
    True
    """

    __module__ = PUBLIC_MODULE


class _ShownAsInputError(InputError):
    """The base of the kinds of `InputError` that have no public name, and so go by that one."""

    private_name: str

    def __init_subclass__(cls) -> None:
        cls.private_name = cls.__name__
        cls.__module__ = PUBLIC_MODULE
        cls.__name__ = cls.__qualname__ = InputError.__name__

    def __reduce__(self) -> tuple[Any, ...]:
        # Pickle would look the class up by the name that it shows, and find another.
        return _unpickled, (self.private_name, *self.args), self.__dict__


class MissingFileError(_ShownAsInputError, FileNotFoundError):
    """A file does not exist."""


class TooLongError(_ShownAsInputError):
    """A word or a line is over its limit."""


def _unpickled(private_name: str, *arguments: object) -> Any:
    return globals()[private_name](*arguments)


def damaged(file_name: str, detail: str = "a checksum does not match") -> ModelFileError:
    return ModelFileError(f"{file_name} is damaged ({detail}); restore it or train it again")


@contextmanager
def no_room(where: object) -> Iterator[None]:
    """Say which disk is full, if writing fails for that reason."""
    try:
        yield
    except OSError as error:
        if isinstance(error, Error) or error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        remedy = "raise the limit on file size" if error.errno == errno.EFBIG else "free some"
        message = f"there is no room for {where}: {error.strerror}; {remedy}, or use another disk"
        raise ResourceError(error.errno, message) from None
