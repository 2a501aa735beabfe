# SPDX-License-Identifier: GPL-3.0-or-later
"""ansible-playbook, imported once and run in forks."""

from __future__ import annotations

import contextlib
import logging
import multiprocessing
import os
import shutil
import socket
import sys
from typing import Any

import ansible.cli
import ansible.utils.vars
from ansible import constants
from ansible.cli.playbook import PlaybookCLI
from ansible.executor.process.worker import WorkerProcess
from ansible.executor.task_executor import TaskExecutor
from ansible.plugins.loader import init_plugin_loader

from ..journal import Journal
from ..playbooks.memory import Memory
from ..playbooks.survey import Needs
from ..preload import Loaded, forget
from ..stamps import stamp_of, unchanged
from .actions import Actions
from .patch import Original, around
from .plugins import Plugins, is_plugin
from .templates import Templates
from .waiting import Clock

# Ansible works these out on import, and each run has its own.
RUN_SETTINGS = ("DEFAULT_LOCAL_TMP", "DEFAULT_ROLES_PATH", "CACHE_PLUGIN_CONNECTION")
SHARED_COLLECTION = "ansible_collections.kubernetes"
SHARED_PACKAGES = ("ansible.", "ansible_collections.ansible.builtin.", f"{SHARED_COLLECTION}.core.")


class Controller:
    def __init__(self, root: str) -> None:
        if setting := _unknown_setting():
            raise RuntimeError(f"it does not support the setting {setting}")
        # The descriptors that Ansible opened on import, and that forks must keep.
        self.open_files = [handler.stream.fileno() for handler in logging.root.handlers if hasattr(handler, "stream")]
        self._program = shutil.which("ansible-playbook") or "ansible-playbook"
        files = (os.environ.get("ANSIBLE_CONFIG"), constants.CONFIG_FILE, "~/.ansible.cfg", "/etc/ansible/ansible.cfg")
        self._sources = {path: stamp_of(path) for path in map(os.path.expanduser, filter(None, files))}
        self._memory = Memory(_is_shareable)
        self._actions = Actions(self._memory, root)
        self._plugins = Plugins(self._memory)
        Templates(self._memory)
        Clock()
        init_plugin_loader()
        around(ansible.cli, "init_plugin_loader", lambda *_: None)
        around(WorkerProcess, "start", self._start_worker)
        around(TaskExecutor, "run", lambda original, executor: self._memory.observe(lambda: original(executor)))
        self._memory.preload(Loaded(["ansible_collections.ansible.builtin"]))

    def learn(self, journal: Journal) -> None:
        count = len(sys.modules)
        self._memory.learn(journal)
        for name in _shared_collection() if len(sys.modules) > count else []:
            if path := getattr(sys.modules[name], "__file__", None):
                self._sources.setdefault(path, stamp_of(path))

    def is_outdated(self) -> bool:
        """Whether a file has changed that a new process would read and this one has read already."""
        return not unchanged(self._sources)

    def prepare(self, needs: Needs, host: socket.socket, journal: Journal) -> None:
        """Teaches, in a fork, what a project's first run would otherwise have to wait for."""
        self._actions.host = host
        self._memory.journal = journal
        if needs.lookup:
            self._memory.teach("loaded", Loaded([f"{SHARED_COLLECTION}.core.plugins.lookup.k8s"]))
        for name in needs.modules:
            with contextlib.suppress(Exception):
                self._actions.prepare(name)

    def play(self, command: list[str], host: socket.socket, journal: Journal) -> None:
        """Is `ansible-playbook`, in a fork that has the run's environment."""
        self._actions.host = host
        self._memory.journal = journal
        sys.argv = [self._program, *command[1:]]
        for name in RUN_SETTINGS:
            setattr(constants, name, constants.config.get_config_value(name, variables=vars(constants)))
        _renew_locks()
        ansible.utils.vars.random_int = os.urandom(4).hex()
        if os.path.isdir(os.path.join(os.path.dirname(command[-1]), "collections", *SHARED_COLLECTION.split("."))):
            forget(reversed(_shared_collection()))
        self._memory.observe(lambda: PlaybookCLI.cli_executor(sys.argv))

    def _start_worker(self, original: Original, worker: Any) -> Any:
        if self._memory.journal:
            self._memory.learn(self._memory.journal)
        self._plugins.prepare_worker()
        return original(worker)


def _is_shareable(name: str) -> bool:
    """Whether a module of Ansible's or of a collection may stay imported."""
    package = f"{name}."
    return not is_plugin(name) and any(package.startswith(to) or to.startswith(package) for to in SHARED_PACKAGES)


def _shared_collection() -> list[str]:
    return sorted(name for name in sys.modules if f"{name}.".startswith(f"{SHARED_COLLECTION}."))


def _unknown_setting() -> str | None:
    if constants.DEFAULT_DEBUG:
        return "debug"
    if "mitogen" in constants.DEFAULT_STRATEGY:
        return f"strategy = {constants.DEFAULT_STRATEGY}"
    return next((name for name in os.environ if name.startswith(("_ANSIBLE_", "ENABLE_TURBO_MODE"))), None)


def _renew_locks() -> None:
    """Up to 2.18 these are made on import. A run that was killed while it held one would block all others."""
    if locks := getattr(sys.modules.get("ansible.executor.action_write_locks"), "action_write_locks", None):
        locks.clear()
        locks[None] = multiprocessing.get_context("fork").Lock()
