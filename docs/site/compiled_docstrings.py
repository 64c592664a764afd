"""A Griffe extension that gives compiled classes and methods their docstrings.

Griffe reads a compiled module's stub, which has the types. The docstrings are in the module itself.
"""

from pkgutil import resolve_name

import griffe


class CompiledDocstrings(griffe.Extension):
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
