"""An MkDocs hook that puts each verb's help on the command's page."""

import html
import inspect
import re
import textwrap

import click

from ngram_fast.cli.main import VERBS, application

PLACE = "<!-- verbs: the site has each verb's help here -->"


def prose(text):
    """Help is plain text, in which `<unk>` and `*` are no markup."""
    pieces = re.split("(`.*?`)", " ".join(text.split()))
    pieces[::2] = [re.sub(r"[*|_\[]", r"\\\g<0>", html.escape(x, quote=False)) for x in pieces[::2]]
    return re.sub(r"(?<![\w`-])--[a-z][a-z-]*", r"`\g<0>`", "".join(pieces))


def paragraph(text):
    # Click keeps the lines of a paragraph that starts with a backspace.
    if not text.startswith("\b"):
        return prose(text)
    _, title, lines = text.split("\n", 2)
    return f"{title}\n\n```sh\n{textwrap.dedent(lines)}\n```"


def section(verb):
    parent = click.Context(application, info_name="ngram-fast")
    command = application.get_command(parent, verb)
    context = click.Context(command, parent, verb)
    usage = " ".join([context.command_path, *command.collect_usage_pieces(context)])
    paragraphs = inspect.cleandoc(command.help).split("\n\n")
    blocks = [f"## {verb}", f"```text\n{usage}\n```", *map(paragraph, paragraphs)]
    blocks.append(prose(command.epilog or ""))
    records = [
        parameter.get_help_record(context)
        for parameter in command.params
        if isinstance(parameter, click.Option) and not parameter.hidden
    ]
    if rows := [f"| `{names}` | {prose(text)} |" for names, text in records]:
        blocks.append("\n".join(["| option | meaning |", "|---|---|", *rows]))
    return "\n\n".join(blocks)


def on_page_markdown(markdown, **_):
    if PLACE in markdown:
        return markdown.replace(PLACE, "\n\n".join(map(section, VERBS)))
    return markdown
