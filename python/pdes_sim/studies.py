"""Studies. The command runs them, since each point takes a process."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import _native, command, notebook
from .errors import InputError, of_status
from .values import StrPath, as_json, as_options

if TYPE_CHECKING:
    import pandas


class Study:
    """The results of a study."""

    def __init__(self, figures: dict[str, Any], folder: Path, passed: bool) -> None:
        #: What `pdes-sim study --json` prints.
        self.figures = figures
        #: Where its page, its sheets and its points are.
        self.folder = folder
        #: Whether every point has a time and every criterion is met.
        self.passed = passed
        #: The text of its `report.html`.
        self.page = (folder / "report.html").read_text(encoding="utf-8")

    def frame(self, table: str = "cases") -> pandas.DataFrame:
        """One of the lists among its figures, such as `cases`, `scores` or `criteria`. Nested names have dots."""
        import pandas

        tables = {name: rows for name, rows in self.figures.items() if isinstance(rows, list)}
        if table not in tables:
            raise InputError(f"there is no table `{table}`, only {', '.join(tables)}")
        return pandas.json_normalize([row if isinstance(row, dict) else {table: row} for row in tables[table]])

    def __repr__(self) -> str:
        return f"<Study {self.figures['title']!r}: {'passed' if self.passed else 'not passed'}, in {self.folder}>"

    def _repr_html_(self) -> str:
        return notebook.framed(self.page)


def study(plan: StrPath | Mapping[str, Any], *, output: StrPath | None = None, threads: int | None = None) -> Study:
    """Runs a study file, or a mapping with its tables, whose paths count from the working folder.

    As with the command, points that are in the folder `output` already are not run again. A criterion that is not met,
    or a point that fails, raises nothing: see `Study.passed`.
    """
    if not isinstance(plan, Mapping):
        return _run(Path(plan), Path(output or f"{Path(plan).stem}-results"), threads)

    import tempfile

    with tempfile.NamedTemporaryFile("w", encoding="utf-8", dir=".", prefix=".study-", suffix=".toml") as file:
        file.write(_native.toml_of(as_json({"title": "study", **plan})))
        file.flush()
        return _run(Path(file.name), Path(output or "study-results"), threads)


def _run(file: Path, folder: Path, threads: int | None) -> Study:
    import subprocess

    options = as_options({"json": True, "output": folder, "threads": threads})
    words = [os.fspath(command.script()), "study", *options, "--", os.fspath(file)]
    ended = subprocess.run(words, stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8", errors="replace")
    cause = ended.stderr.rpartition("pdes-sim: ")[2].strip()
    # A study whose points have failed has results all the same, and says so once it has written them.
    if "pdes-sim: wrote report.html" not in ended.stderr:
        raise of_status(ended.returncode, cause)
    return Study(json.loads(ended.stdout), folder.absolute(), ended.returncode == 0)
