"""Write corpus.txt, more.txt and dev.txt, which the manual's examples read, to the current folder.

They are small parts of the Penn Treebank's news text, from the `treebank` package.
"""

from pathlib import Path

import treebank

lines = treebank.penn["train"].splitlines()
for name, part in ("corpus", lines[:2000]), ("more", lines[2000:3000]), ("dev", lines[-300:]):
    Path(f"{name}.txt").write_text("\n".join(part) + "\n", encoding="utf-8")
