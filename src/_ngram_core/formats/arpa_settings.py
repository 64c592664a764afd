"""The comment in which an ARPA file of ours says how its model splits text.

KenLM passes over lines that start with `#` before `\\data\\`. Not every reader does, so a model of
plain words has no such line.
"""

import json
import re
from dataclasses import replace

from _ngram_core.runtime.errors import ModelFileError
from _ngram_core.text.newlines import count_lines
from _ngram_core.text.spellings import Spellings
from _ngram_core.text.tokenizer import Tokenizer

LABEL = "# ngram_fast tokenizer:"
SETTINGS = re.compile(rb"#[ \t]*ngram_fast[ \t]+tokenizer:(.*)")


def settings_comment(tokenizer: Tokenizer) -> str:
    return "" if tokenizer.is_plain else f"{LABEL} {json.dumps(tokenizer.record())}\n"


def recorded_tokenizer(preamble: bytes, name: str) -> Tokenizer | None:
    if not (found := SETTINGS.search(preamble)):
        return None
    try:
        return Tokenizer.from_record(json.loads(found[1]))
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        line = count_lines(preamble[: found.start()]) + 1
        raise ModelFileError(
            f"{name}, line {line}: these settings are mangled or from a later release ({error}); "
            "upgrade ngram-fast, or delete the line and give unit= and normalize="
        ) from None


def import_tokenizer(
    recorded: Tokenizer | None, asked: Tokenizer, spellings: Spellings, name: str
) -> Tokenizer:
    """What the caller has asked for goes before what the file records."""
    if recorded is None:
        # Other tools split at ASCII spaces only, so their words may hold any other.
        # Nor do they say by which version of Unicode their text was normalised.
        return replace(asked, splitting="ascii", unicode_version=None).fitted_to(spellings, name)
    unit = recorded if asked.unit == "word" and not asked.integers else asked
    chosen = Tokenizer.of(unit.unit, asked.normalize or recorded.normalize, unit.integers)
    if chosen.agrees_with(recorded):
        return recorded
    return replace(chosen, splitting=recorded.splitting).fitted_to(spellings, name)
