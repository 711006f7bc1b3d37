"""Keyword arguments, in the words of a recipe."""

import os
from collections.abc import Mapping, Sequence

StrPath = str | os.PathLike[str]
Setting = StrPath | bool | int | float | Sequence[str] | None


def as_text(settings: Mapping[str, Setting]) -> dict[str, str]:
    """Without those that are `None`."""

    def text(value: Setting) -> str:
        if isinstance(value, os.PathLike):
            return os.fspath(value)
        if isinstance(value, list | tuple):
            return ",".join(value)
        return str(value).lower() if isinstance(value, bool) else str(value)

    return {key: text(value) for key, value in settings.items() if value is not None}
