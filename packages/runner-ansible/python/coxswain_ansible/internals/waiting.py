# SPDX-License-Identifier: GPL-3.0-or-later
"""Wakes the strategy when a result arrives. It would otherwise look for one a thousand times a second."""

from __future__ import annotations

import collections
import threading
import time
from typing import Any

import ansible.plugins.strategy
from ansible import constants

from .patch import Original, around

# How often it still looks for a worker that has died.
PATIENCE = 0.05


class Results(collections.deque[Any]):
    def __init__(self) -> None:
        super().__init__()
        self.arrived = threading.Event()

    def append(self, result: Any) -> None:
        super().append(result)
        self.arrived.set()


class Clock:
    """Stands in for the module `time` in the strategies' base class."""

    def __init__(self) -> None:
        self._awaited: Results | None = None
        around(ansible.plugins.strategy.StrategyBase, "__init__", self._create)
        around(ansible.plugins.strategy.StrategyBase, "_wait_on_pending_results", self._wait)
        ansible.plugins.strategy.time = self

    def __getattr__(self, name: str) -> Any:
        return getattr(time, name)

    def sleep(self, seconds: float) -> None:
        if self._awaited is None or seconds != constants.DEFAULT_INTERNAL_POLL_INTERVAL:
            time.sleep(seconds)
            return
        self._awaited.arrived.clear()
        if not self._awaited:
            self._awaited.arrived.wait(PATIENCE)

    def _create(self, original: Original, strategy: Any, *args: Any, **kwargs: Any) -> None:
        original(strategy, *args, **kwargs)
        strategy._results = Results()

    def _wait(self, original: Original, strategy: Any, *args: Any, **kwargs: Any) -> Any:
        self._awaited = strategy._results if isinstance(strategy._results, Results) else None
        try:
            return original(strategy, *args, **kwargs)
        finally:
            self._awaited = None
