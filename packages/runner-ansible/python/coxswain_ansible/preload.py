# SPDX-License-Identifier: GPL-3.0-or-later
"""Importing ahead of forks, without freezing what differs between them."""

from __future__ import annotations

import contextlib
import importlib
import itertools
import os
import site
import sys
import sysconfig
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator

# What each run has its own value of.
RUN_VARIABLES = frozenset(
    {
        "KUBECONFIG",
        "K8S_AUTH_KUBECONFIG",
        "AWX_ISOLATED_DATA_DIR",
        "ANSIBLE_CACHE_PLUGIN_CONNECTION",
        "ANSIBLE_ROLES_PATH",
    }
)
# What an interpreter or the C library reads once, at its start.
STARTUP_VARIABLES = ("PYTHON", "LANG", "LC_", "LD_", "DYLD_", "TZ", "OPENSSL_", "MALLOC_", "GLIBC_")
ANSIBLE_PACKAGES = ("ansible", "ansible_collections")
KUBERNETES_CONFIG = ("kubernetes.config", "kubernetes.config.kube_config")
LIBRARY_DIRS = tuple(
    os.path.join(folder, "")
    for folder in (sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages())
)


def is_library(name: str) -> bool:
    """Whether an imported module is installed with Python, and so neither Ansible's nor the project's."""
    spec = getattr(sys.modules.get(name), "__spec__", None)
    origin = getattr(spec, "origin", None) or ""
    is_installed = origin.startswith(LIBRARY_DIRS) or origin in ("built-in", "frozen")
    return is_installed and name.partition(".")[0] not in ANSIBLE_PACKAGES


class Preloader:
    def __init__(self) -> None:
        self.variables_read: set[str] = set()
        self._refused: set[str] = set()

    def load(self, names: Iterable[str], may_stay: Callable[[str], bool]) -> None:
        """Imports what can be shared. A module that fails, starts a thread or reads a run's variable cannot."""
        for name in names:
            if name in sys.modules or name in self._refused:
                continue
            before, threads = set(sys.modules), threading.active_count()
            with (
                _variables_read() as variables,
                warnings.catch_warnings(record=True),
                contextlib.suppress(Exception, SystemExit),
            ):
                importlib.import_module(name)
            is_shareable = name in sys.modules and RUN_VARIABLES.isdisjoint(variables)
            if is_shareable and threading.active_count() == threads:
                self.variables_read |= variables
                forget(new for new in set(sys.modules) - before if _is_ansible(new) and not may_stay(new))
            else:
                forget(set(sys.modules) - before)
            if name not in sys.modules:
                self._refused.add(name)

    def new_since(self, count: int) -> list[str]:
        """What has been imported since there were `count` modules, and is not known to be unshareable."""
        newest_first = itertools.islice(reversed(sys.modules), max(0, len(sys.modules) - count))
        return [name for name in reversed(list(newest_first)) if name not in self._refused]

    def is_sensitive_to(self, variable: str) -> bool:
        """Whether a new interpreter could have started differently with another value of this variable."""
        return variable in self.variables_read or variable.startswith(STARTUP_VARIABLES)


def forget(names: Iterable[str]) -> None:
    for name in list(names):
        module = sys.modules.pop(name, None)
        parent, _, leaf = name.rpartition(".")
        if parent in sys.modules and vars(sys.modules[parent]).get(leaf, ...) is module:
            delattr(sys.modules[parent], leaf)


def enter_environment(env: dict[str, str]) -> None:
    """Makes `env` the environment of this fork, also where it is known to have been read already."""
    current = dict(os.environ)
    for name in current.keys() - env.keys():
        del os.environ[name]
    os.environ.update(env.items() - current.items())
    if tempfile := sys.modules.get("tempfile"):
        vars(tempfile)["tempdir"] = None
    for name in KUBERNETES_CONFIG:
        if module := sys.modules.get(name):
            vars(module)["KUBE_CONFIG_DEFAULT_LOCATION"] = env.get("KUBECONFIG", "~/.kube/config")


def _is_ansible(name: str) -> bool:
    return name.partition(".")[0] in ANSIBLE_PACKAGES


@contextlib.contextmanager
def _variables_read() -> Iterator[set[str]]:
    names: set[str] = set()
    environ = type(os.environ)
    original = environ.__getitem__

    def spy(self: os._Environ[str], name: str) -> str:
        # Two frames up is the caller of `os.environ.get`.
        reader = sys._getframe(1).f_back
        if not (name == "KUBECONFIG" and reader and reader.f_globals.get("__name__") in KUBERNETES_CONFIG):
            names.add(os.fsdecode(name))
        return original(self, name)

    environ.__getitem__ = spy  # type: ignore[method-assign]
    try:
        yield names
    finally:
        environ.__getitem__ = original  # type: ignore[method-assign]
