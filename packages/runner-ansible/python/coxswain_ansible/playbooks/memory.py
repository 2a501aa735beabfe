# SPDX-License-Identifier: GPL-3.0-or-later
"""What the warm process has learned from runs: what to import, and what need not be compiled or parsed again."""

from __future__ import annotations

import sys
from collections.abc import Callable, Hashable
from typing import Any

from ..journal import Journal
from ..preload import Preloader, is_library

MAX_ENTRIES = 10_000


class Memory:
    def __init__(self, is_shareable: Callable[[str], bool]) -> None:
        self.journal: Journal | None = None
        self._is_shareable = is_shareable
        self._preloader = Preloader()
        self._entries: dict[Hashable, Any] = {}
        self._module_count = 0

    def get(self, key: Hashable) -> Any:
        return self._entries.get(key)

    def put(self, key: Hashable, value: object) -> None:
        self._keep(key, value)
        if self.journal:
            self.journal.write((key, value))

    def mark_imports(self) -> None:
        self._module_count = len(sys.modules)

    def report_imports(self) -> None:
        """Tells of what this fork has imported since the mark."""
        new = self._preloader.new_since(self._module_count)
        if (names := [name for name in new if is_library(name) or self._is_shareable(name)]) and self.journal:
            self.journal.write((None, names))

    def preload(self, names: list[str]) -> None:
        self._preloader.load(names, self._is_shareable)

    def learn(self, journal: Journal) -> None:
        for key, value in journal.read():
            if key is None:
                self.preload(value)
            else:
                self._keep(key, value)

    def _keep(self, key: Hashable, value: object) -> None:
        self._entries[key] = value
        if len(self._entries) > MAX_ENTRIES:
            del self._entries[next(iter(self._entries))]
