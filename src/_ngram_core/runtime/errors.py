"""The errors and warnings that the library raises for bad files and bad data."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager


class Error(Exception):
    """A file or some data cannot be used. The message says why."""


class InputError(Error, ValueError):
    """A corpus or another input is not what the call needs."""


class OptionError(Error, ValueError):
    """An option or argument has a value that the call cannot take."""


class ModelFileError(Error):
    """A model file is damaged, too new, or no model at all."""


class UnsupportedError(Error):
    """This model cannot answer the query."""


class ResourceError(Error, OSError):
    """A job needs more memory or disk than it has."""

    def __str__(self) -> str:
        return self.strerror or super().__str__()


class DiscountWarning(UserWarning):
    """The corpus is too small or too regular to estimate some order's discounts."""


class ArpaWarning(UserWarning):
    """An ARPA file has a fault that does not keep it from loading."""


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
