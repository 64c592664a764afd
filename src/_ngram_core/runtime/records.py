"""Typed records that are stored as JSON, and checked against their annotations when read.

They are not dataclasses, since making a dozen of those would slow every program's start.
"""

import typing
from collections.abc import Callable, Collection
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, ClassVar, Literal, Self, TypeAlias, Union, get_args, get_origin

Json: TypeAlias = dict[str, Any]
Reader: TypeAlias = Callable[[Any, str], Any]


class NotKnown(ValueError):
    """A record has a field or a choice that only a later release can have written."""


def require(holds: object, name: str) -> None:
    if not holds:
        raise ValueError(f"bad {name}")


def require_known(name: str, value: object, choices: Collection[str]) -> str:
    if _of_type(str, value, name) not in choices:
        raise NotKnown(f"the {name} {value!r}")
    return str(value)


def require_known_fields(stored: Json, keys: Collection[str]) -> None:
    for key in _of_type(dict, stored, "record"):
        if key not in keys:
            raise NotKnown(f"the field {key!r}")


@typing.dataclass_transform(kw_only_default=True, frozen_default=True, eq_default=False)
class Record:
    """A subclass lists its fields as a dataclass does. One with a default may be left out.

    A field is a str, int, float, Literal or Record, a list or dict of those, or one of them or
    None. `Annotated[int, least, most]` bounds a number. Records in a union share a Literal field.
    """

    # The key in JSON of each field that has another name here.
    KEYS: ClassVar[dict[str, str]] = {}

    def __init__(self, **fields: Any) -> None:
        vars(self).update(fields)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({vars(self)})"

    def to_json(self) -> Json:
        """Return the fields that were given, in that order, which a file's bytes depend on."""
        return {
            self.KEYS.get(name, name): _to_json(value)
            for name, value in vars(self).items()
            if value is not None or not hasattr(type(self), name)
        }

    @classmethod
    def from_json(cls, stored: Any, name: str = "record") -> Self:
        """Raise NotKnown for what a later release may write, and ValueError for other faults."""
        if type(stored) is not dict:
            raise ValueError(f"bad {name}")
        readers, required = _fields_of(cls)  # type: ignore[arg-type]
        fields = {}
        for key, value in stored.items():
            if key not in readers:
                raise NotKnown(f"the field {key!r}")
            field, plain, read = readers[key]
            # Most values need only the right type, and a call for each would slow opening.
            fields[field] = value if type(value) in plain else read(value, key)
        if len(fields) < len(readers) and not fields.keys() >= required:
            raise ValueError(f"{name} lacks {min(required - fields.keys())}")
        record = cls.__new__(cls)
        record.__dict__ = fields
        return record


def _to_json(value: Any) -> Any:
    if isinstance(value, list):
        return [_to_json(item) for item in value]
    if isinstance(value, dict):
        return {key: _to_json(item) for key, item in value.items()}
    return value.to_json() if isinstance(value, Record) else value


@cache
def _fields_of(cls: type[Record]) -> tuple[dict[str, tuple[str, set[type], Reader]], set[str]]:
    """Return each key's field, plain types and reader, and the fields that have no default."""
    hints = _hints(cls)
    readers = {
        cls.KEYS.get(name, name): (name, _plain_types(hint), _reader(hint))
        for name, hint in hints.items()
    }
    return readers, {name for name in hints if not hasattr(cls, name)}


def _hints(cls: type[Record]) -> dict[str, Any]:
    hints = typing.get_type_hints(cls, include_extras=True)
    return {name: hint for name, hint in hints.items() if get_origin(hint) is not ClassVar}


def _plain_types(hint: Any) -> set[type]:
    """Return the types of which every value fits an annotation."""
    members = get_args(hint) if get_origin(hint) in (Union, UnionType) else [hint]
    return {int, float, str, NoneType}.intersection(members)


def _reader(hint: Any) -> Reader:
    """Return a function that checks a stored value against an annotation, given its key."""
    origin, arguments = get_origin(hint), get_args(hint)
    if hint is Any:
        return lambda value, _: value
    if origin is Literal:
        return lambda value, key: require_known(key, value, arguments)
    if origin is list:
        return _list_reader(_plain_types(arguments[0]), _reader(arguments[0]))
    if origin is dict:
        item = _reader(arguments[1])
        return lambda value, key: {k: item(v, k) for k, v in _of_type(dict, value, key).items()}
    if origin in (Union, UnionType):
        members = [member for member in arguments if member is not NoneType]
        read = _reader(members[0]) if len(members) == 1 else _union_reader(members)
        if NoneType not in arguments:
            return read
        return lambda value, key: None if value is None else read(value, key)
    if origin is Annotated:
        return _number_reader(*arguments)
    if hint in (int, float):
        return _number_reader(hint, -float("inf"), float("inf"))
    if issubclass(hint, Record):
        return hint.from_json  # type: ignore[no-any-return]
    return lambda value, key: _of_type(hint, value, key)


def _of_type(kind: type, value: Any, key: str) -> Any:
    if type(value) is not kind:
        raise ValueError(f"bad {key}")
    return value


def _list_reader(plain: set[type], read_item: Reader) -> Reader:
    def read(value: Any, key: str) -> Any:
        if type(value) is not list:
            raise ValueError(f"bad {key}")
        if plain.issuperset(map(type, value)):
            return value
        return [read_item(item, key) for item in value]

    return read


def _number_reader(kind: type, least: float, most: float) -> Reader:
    def read(value: Any, key: str) -> Any:
        found = type(value)
        if (found is int or found is kind) and least <= value <= most:
            return value
        raise ValueError(f"bad {key}")

    return read


def _union_reader(members: list[type[Record]]) -> Reader:
    tag = next(name for name, hint in _hints(members[0]).items() if get_origin(hint) is Literal)
    by_tag = {get_args(_hints(member)[tag])[0]: member for member in members}

    def read(value: Any, key: str) -> Record:
        chosen = require_known(tag, _of_type(dict, value, key).get(tag), by_tag)
        return by_tag[chosen].from_json(value, key)

    return read
