"""Single replays, and their results."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

from . import _native, notebook
from .errors import InputError
from .platform import Platform
from .values import StrPath, as_changes, as_options, plain

# They take longer to import than the command takes to run, so each is imported where it is used.
if TYPE_CHECKING:
    import pandas
    from numpy.typing import NDArray

    Columns = dict[str, NDArray[Any]]


class Run:
    """The result of a replay. Each key of the command's `--json` is an attribute, and also in `figures`."""

    simulated_time_s: float
    digest: str
    ranks: int
    hosts: int
    messages: int
    bytes: int
    assumptions: list[str]
    explanation: dict[str, Any]
    engine: dict[str, Any]

    def __init__(self, report: _native.Report, options: Mapping[str, Any]) -> None:
        self._report: _native.Report | None = report
        #: The keywords that it was simulated with.
        self.options = dict(options)
        self.figures: dict[str, Any] = json.loads(report.json())
        #: What the command prints.
        self.summary = report.summary()
        vars(self).update(self.figures)

    def _details(self) -> _native.Report:
        if self._report is None:
            raise InputError("a run that was pickled has lost its details; pass them on with save(output=...)")
        return self._report

    @cached_property
    def _tables(self) -> dict[str, tuple[str, Columns, dict[str, str]]]:
        import numpy

        def array(shape: list[int], kind: str, cells: bytearray | list[str]) -> NDArray[Any]:
            flat = numpy.array(cells, kind) if isinstance(cells, list) else numpy.frombuffer(cells, kind)
            return flat.reshape(shape)

        return {
            name: (description, {it[0]: array(*it[2:]) for it in columns}, {it[0]: it[1] for it in columns})
            for name, description, columns in self._details().tables()
        }

    @property
    def tables(self) -> dict[str, str]:
        """The names of its tables, which are those of a stored run, each with what it holds. They need details."""
        return {name: table[0] for name, table in self._tables.items()}

    def arrays(self, table: str) -> Columns:
        """The columns of a table, as NumPy's arrays."""
        if table not in self._tables:
            raise InputError(f"there is no table `{table}`, only {', '.join(self._tables)}")
        return {name: column.copy() for name, column in self._tables[table][1].items()}

    def frame(self, table: str) -> pandas.DataFrame:
        """A table as a frame of pandas. Its `attrs["units"]` has the unit of each column."""
        import pandas

        columns = self.arrays(table).items()
        result = pandas.DataFrame({name: cells if cells.ndim == 1 else list(cells) for name, cells in columns})
        result.attrs["units"] = dict(self._tables[table][2])
        return result

    def page(self) -> str:
        """The page that `--report` writes. It needs details."""
        return self._details().page()

    def save(
        self,
        output: StrPath | None = None,
        *,
        report: StrPath | None = None,
        perfetto: StrPath | None = None,
        paje: StrPath | None = None,
    ) -> None:
        """Writes the files that the command's options of these names write. They need details."""
        self._details().write([output, report, perfetto, paje])

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_report": None}

    def __str__(self) -> str:
        return self.summary

    def __repr__(self) -> str:
        return f"<Run of {self.ranks} ranks: {self.simulated_time_s:.6g} s, digest {self.digest}>"

    def _repr_html_(self) -> str:
        has_page = self._report is not None and self._report.has_details()
        return notebook.framed(self.page()) if has_page else notebook.preformatted(self.summary)


def simulate(
    *,
    platform: Platform | StrPath | None = None,
    set: Mapping[str, Any] | Iterable[str] | None = None,
    details: bool = False,
    **options: Any,
) -> Run:
    """Replays a `trace` or a `workload`. The keywords are the command's options, with `_` for `-`.

    `set` maps dotted keys of the platform to values. `details` keeps what tables, the page and files need.
    Other threads go on meanwhile, and Ctrl-C cancels the run.
    """
    given = {"platform": platform, "set": set, **options}
    keywords = {"critical_path": details, **given}
    source, changes = (platform._source, platform._changes) if isinstance(platform, Platform) else (None, ())
    if source is not None:
        # The parser asks for a name, which the source then replaces.
        keywords["platform"] = "platform"
    if isinstance(set, Mapping):
        changes, keywords["set"] = changes + as_changes(set), None
    report = _native.simulate(as_options(keywords), source, changes)
    return Run(report, {key: value for key, value in given.items() if value is not None})


def load(path: StrPath) -> Run:
    """Reads a run that `--output` or `Run.save` has stored, with its details."""
    return Run(_native.load(path), {})


def frame(runs: Iterable[Run]) -> pandas.DataFrame:
    """A row for each run, with its options, the keys that it has set, and its figures. Nested names have dots."""
    import pandas

    def row(run: Run) -> dict[str, Any]:
        given = run.options.items()
        options: dict[str, Any] = {key: str(it) if isinstance(it, Platform) else plain(it) for key, it in given}
        changes = options.pop("set") if isinstance(options.get("set"), Mapping) else {}
        return {**options, **changes, **run.figures}

    return pandas.json_normalize([row(run) for run in runs])
