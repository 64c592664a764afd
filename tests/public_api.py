"""Every public name of the package, and the parts of its NumPy-style docstring."""

import inspect
import pkgutil
import re
from importlib import import_module

import ngram_fast.compat

LAYERS = pkgutil.walk_packages(ngram_fast.compat.__path__, "ngram_fast.compat.")
MODULES = [
    "ngram_fast",
    "ngram_fast.decode",
    *(layer.name for layer in LAYERS if "._" not in layer.name),
]
OUR_PACKAGES = ("ngram_fast", "_ngram_core")
HEADING = re.compile(r"^(\w[\w ]*)\n-{3,}\n", re.MULTILINE)
# Names joined by commas, perhaps with a type, and then an indented description.
ENTRY = re.compile(r"^(\S[^:\n]*?)(?: :.*)?\n +\S", re.MULTILINE)


def public_objects():
    """Return the modules' calls and classes, and those classes' methods and properties, by name.

    A module whose optional dependency is not installed is left out.
    """
    found = {}
    for module_name in MODULES:
        try:
            module = import_module(module_name)
        except ModuleNotFoundError as error:
            if error.name.startswith(OUR_PACKAGES):
                raise
            continue
        for name in getattr(module, "__all__", ()):
            value = getattr(module, name)
            if _is_defined_as(name, value) and value not in found.values():
                found[f"{module_name}.{name}"] = value
                found |= {f"{module_name}.{name}.{key}": it for key, it in _members(value).items()}
    return found


def _is_defined_as(name, value):
    """Whether it is a call or a class of that name, and not a constant or an alias."""
    return (inspect.isroutine(value) or inspect.isclass(value)) and value.__name__ == name


def _members(value):
    """Return a class's own public methods and properties, and those from our other classes."""
    return {
        name: getattr(value, name)
        for base in getattr(value, "__mro__", ())
        if base.__module__.startswith(OUR_PACKAGES)
        for name in vars(base)
        if not name.startswith("_") and name not in getattr(value, "_fields", ())
        if inspect.isroutine(member := getattr(value, name, None))
        or inspect.isdatadescriptor(member)
    }


def docstring(value):
    """Unlike `inspect.getdoc`, this does not fall back on a base class's."""
    return inspect.cleandoc(value.__doc__ or "")


def sections(value):
    """Return a docstring's sections by heading. What comes before the first is the "Summary"."""
    parts = ["Summary", *HEADING.split(docstring(value))]
    return dict(zip(parts[::2], parts[1::2], strict=True))


def described(section):
    """Return the names that a section describes."""
    return {name.strip(" *") for names in ENTRY.findall(section) for name in names.split(",")}
