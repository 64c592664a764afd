"""Griffe extensions that prepare the docstrings for the reference."""

import re
from pkgutil import resolve_name

import griffe

# Names joined by commas, and the indented description that they share.
GROUP = re.compile(r"^(\w+(?:, \w+)+)(\n(?: +.*\n)+)", re.MULTILINE)


class CompiledDocstrings(griffe.Extension):
    """Griffe reads a compiled module's stub, which has the types but not the docstrings."""

    def on_instance(self, *, obj, agent, **_):
        if obj.filepath.suffix != ".pyi" or obj.name.startswith("_"):
            return
        has_own_text = obj.is_class or obj.is_function or "property" in obj.labels
        if has_own_text and (text := resolve_name(obj.path).__doc__):
            obj.docstring = griffe.Docstring(
                text,
                parent=obj,
                parser=agent.docstring_parser,
                parser_options=agent.docstring_options,
            )


class SeparateParameters(griffe.Extension):
    """Griffe would give all the parameters that share a description the type of the first."""

    def on_instance(self, *, obj, **_):
        if obj.docstring:
            obj.docstring.value = GROUP.sub(
                lambda group: "".join(name + group[2] for name in group[1].split(", ")),
                obj.docstring.value,
            )


class DefaultValues(griffe.Extension):
    """Shows a default's value, where the source has the name of a constant."""

    def on_function_instance(self, *, func, **_):
        for parameter in func.parameters if func.path.startswith("ngram_fast.") else ():
            if isinstance(parameter.default, griffe.ExprName):
                parameter.default = repr(resolve_name(parameter.default.canonical_path))
