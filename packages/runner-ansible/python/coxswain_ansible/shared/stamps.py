# SPDX-License-Identifier: GPL-3.0-or-later
"""Noticing that a file has changed since something was made from it."""

from __future__ import annotations

import os

Stamp = tuple[int, int, int] | None


def read_stamp(path: str) -> Stamp:
    try:
        stat = os.stat(path)
    except OSError:
        return None
    return stat.st_ino, stat.st_size, stat.st_ctime_ns


def are_unchanged(stamps: dict[str, Stamp]) -> bool:
    return all(read_stamp(path) == stamp for path, stamp in stamps.items())
