# SPDX-License-Identifier: GPL-3.0-or-later
"""Remembers what Ansible would compile or parse again in each run and each task."""

from __future__ import annotations

from ..playbooks.memory import Memory


def install(memory: Memory) -> None:
    pass
