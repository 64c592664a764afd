"""Running the real command."""

import json
import os
import subprocess
import sys

COMMAND = [sys.executable, "-m", "ngram_fast"]
# The least forgiving locale.
ENVIRONMENT = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}


def run(*arguments, stdin=b""):
    command = [*COMMAND, *map(str, arguments)]
    return subprocess.run(command, input=stdin, capture_output=True, env=ENVIRONMENT, check=False)


def output(*arguments, stdin=b""):
    result = run(*arguments, stdin=stdin)
    assert (result.returncode, result.stderr) == (0, b"")
    return result.stdout.decode().splitlines()


def records(*arguments, stdin=b""):
    return [json.loads(line) for line in output(*arguments, "--json", stdin=stdin)]


def error(*arguments, stdin=b""):
    result = run(*arguments, stdin=stdin)
    assert result.returncode != 0
    assert result.stdout == b""
    (line,) = result.stderr.decode().splitlines()
    assert line.startswith("ngram-fast: error: ")
    return line
