# SPDX-License-Identifier: GPL-3.0-or-later
"""ansible-playbook, imported once and run in forks."""

from __future__ import annotations

import os
import shutil
import socket
import sys
from collections.abc import Callable
from typing import Any

from ansible.release import __version__

KNOWN_VERSIONS = ("2.16", "2.17", "2.18", "2.19", "2.20", "2.21")
if ".".join(__version__.split(".")[:2]) not in KNOWN_VERSIONS:
    raise RuntimeError(f"it knows ansible-core {KNOWN_VERSIONS[0]} to {KNOWN_VERSIONS[-1]}, and this is {__version__}")

import ansible.cli
from ansible import constants
from ansible.cli.playbook import PlaybookCLI
from ansible.executor.process.worker import WorkerProcess
from ansible.executor.task_executor import TaskExecutor
from ansible.plugins.loader import init_plugin_loader

from ..journal import Journal
from ..playbooks.memory import Memory
from ..stamps import stamp_of, unchanged
from . import caches
from .actions import Actions
from .patch import around

RUN_SETTINGS = ("DEFAULT_LOCAL_TMP", "DEFAULT_ROLES_PATH", "CACHE_PLUGIN_CONNECTION")
SHARED_PACKAGES = ("ansible.", "ansible_collections.ansible.builtin.", "ansible_collections.kubernetes.core.")


def _is_shareable(name: str) -> bool:
    """Whether a module of Ansible's or of a collection may stay imported."""
    if name.startswith("ansible.plugins."):
        return name.count(".") == 2
    return any(f"{name}.".startswith(shared) or shared.startswith(f"{name}.") for shared in SHARED_PACKAGES)


class Controller:
    def __init__(self, root: str) -> None:
        self.open_files: list[int] = []
        self._program = shutil.which("ansible-playbook") or "ansible-playbook"
        self._memory = Memory(_is_shareable)
        self._actions = Actions(self._memory, root)
        files = (os.environ.get("ANSIBLE_CONFIG"), constants.CONFIG_FILE, "~/.ansible.cfg", "/etc/ansible/ansible.cfg")
        self._sources = {path: stamp_of(path) for path in map(os.path.expanduser, filter(None, files))}
        init_plugin_loader()
        around(ansible.cli, "init_plugin_loader", lambda *_: None)
        around(WorkerProcess, "start", self._start_worker)
        around(TaskExecutor, "run", self._run_task)
        caches.install(self._memory)
        self._memory.preload(["ansible_collections.ansible.builtin"])

    def learn(self, journal: Journal) -> None:
        self._memory.learn(journal)

    def is_outdated(self) -> bool:
        return not unchanged(self._sources)

    def play(self, command: list[str], host: socket.socket, journal: Journal) -> None:
        """Is `ansible-playbook`, in a fork that has the run's environment."""
        self._actions.host = host
        self._memory.journal = journal
        self._memory.mark_imports()
        sys.argv = [self._program, *command[1:]]
        for name in RUN_SETTINGS:
            setattr(constants, name, constants.config.get_config_value(name))
        try:
            PlaybookCLI.cli_executor(sys.argv)
        finally:
            self._memory.report_imports()

    def _start_worker(self, original: Callable[..., Any], worker: Any) -> Any:
        if self._memory.journal:
            self._memory.learn(self._memory.journal)
        return original(worker)

    def _run_task(self, original: Callable[..., Any], executor: Any) -> Any:
        self._memory.mark_imports()
        try:
            return original(executor)
        finally:
            self._memory.report_imports()
