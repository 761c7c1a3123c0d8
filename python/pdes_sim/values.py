"""Python's values, as the native part takes them."""

import json
import os
from collections.abc import Mapping
from typing import Any

from .errors import InputError

StrPath = str | os.PathLike[str]


def plain(value: Any) -> Any:
    """A path as text, and NumPy's numbers and arrays as Python's."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return value.tolist() if hasattr(value, "tolist") else value


def as_json(value: object) -> str:
    def simpler(value: object) -> Any:
        if isinstance(value, Mapping):
            return dict(value)
        if isinstance(value, range):
            return list(value)
        if (simple := plain(value)) is value:
            raise InputError(f"TOML cannot hold {value!r}")
        return simple

    return json.dumps(value, default=simpler)


def as_changes(values: Mapping[str, object]) -> tuple[tuple[str, str], ...]:
    return tuple((key, as_json(value)) for key, value in values.items())


def as_options(keywords: Mapping[str, object]) -> list[str]:
    """The command's words. True is a flag, False and None are left out, and a list repeats its option."""
    words = []
    for keyword, given in keywords.items():
        option, value = "--" + keyword.replace("_", "-"), plain(given)
        if isinstance(value, Mapping):
            if keyword == "cfg":
                value = [f"{key}:{item}" for key, item in value.items()]
            else:
                value = ",".join(f"{key}={item}" for key, item in value.items())
        if value is True:
            words.append(option)
        elif isinstance(value, list | tuple):
            words += [f"{option}={plain(item)}" for item in value]
        elif value is not None and value is not False:
            words.append(f"{option}={value}")
    return words
