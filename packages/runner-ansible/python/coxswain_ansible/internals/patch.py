# SPDX-License-Identifier: GPL-3.0-or-later
"""The one way in which Ansible's functions are changed."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

Original = Callable[..., Any]


def around(owner: object, name: str, replacement: Callable[..., Any]) -> None:
    """Calls `replacement` in place of a function, with that function as its first argument."""
    original = getattr(owner, name)

    @functools.wraps(original)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        return replacement(original, *args, **kwargs)

    setattr(owner, name, wrapper)
