"""The errors and warnings that the library raises for bad files and bad data.

Users import them from `ngram_fast`, so that is the module which tracebacks and pickles name.
"""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

PUBLIC_MODULE = "ngram_fast"


class Error(Exception):
    """A file or some data cannot be used. The message says why."""

    __module__ = PUBLIC_MODULE


class InputError(Error, ValueError):
    """A corpus or another input is not what the call needs."""

    __module__ = PUBLIC_MODULE


class OptionError(Error, ValueError):
    """An option or argument has a value that the call cannot take."""

    __module__ = PUBLIC_MODULE


class ModelFileError(Error):
    """A model file is damaged, too new, or no model at all."""

    __module__ = PUBLIC_MODULE


class UnsupportedError(Error):
    """This model cannot answer the query."""

    __module__ = PUBLIC_MODULE


class ResourceError(Error, OSError):
    """A job needs more memory or disk than it has."""

    __module__ = PUBLIC_MODULE

    def __str__(self) -> str:
        return self.strerror or super().__str__()


class DiscountWarning(UserWarning):
    """The corpus is too small or too regular to estimate some order's discounts."""

    __module__ = PUBLIC_MODULE


class ArpaWarning(UserWarning):
    """An ARPA file has a fault that does not keep it from loading."""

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
