"""Platforms that are built or changed in code."""

import copy
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from . import _native
from .values import StrPath, as_changes, as_json


class Platform:
    """A simulated machine: a preset, a file, or a mapping with the tables of a TOML platform.

    It is checked when it is made, and never changes. A file is read again for each run.
    """

    def __init__(self, source: StrPath | Mapping[str, Any]) -> None:
        self._source = (None, as_json(source)) if isinstance(source, Mapping) else (os.fspath(source), "")
        self._changes: tuple[tuple[str, str], ...] = ()
        self._check()

    def _check(self) -> None:
        #: What `pdes-sim check --json` says of it: its hosts, switches, links, diameter and bisection.
        self.facts: dict[str, Any] = json.loads(_native.platform_facts(self._source, self._changes))

    def set(self, values: Mapping[str, Any]) -> "Platform":
        """Another platform, with these values for dotted keys, as with `--set`. None takes a key out."""
        other = copy.copy(self)
        other._changes += as_changes(values)
        other._check()
        return other

    def to_dict(self) -> dict[str, Any]:
        """Its tables, from which another platform can be built."""
        return dict(json.loads(_native.platform_json(self._source, self._changes)))

    def to_toml(self) -> str:
        """The text of its file."""
        return _native.platform_toml(self._source, self._changes)

    def save(self, path: StrPath, *, overwrite: bool = False) -> Path:
        """Writes its file, for the command or for a study."""
        text = self.to_toml()
        with Path(path).open("w" if overwrite else "x", encoding="utf-8") as file:
            file.write(text)
        return Path(path)

    def __str__(self) -> str:
        changes = ", ".join(f"{key}={value}" for key, value in self._changes)
        return (self._source[0] or str(self.facts["description"])) + (f" ({changes})" if changes else "")

    def __repr__(self) -> str:
        return f"<Platform {self}>"
