# SPDX-License-Identifier: GPL-3.0-or-later
"""Forks a host for each run, and imports for later ones what earlier modules needed."""

from __future__ import annotations

import functools
import os
import socket

from ..shared.journal import Journal
from ..shared.preload import Loaded
from ..shared.processes import Children, close_all_but, fork, wait_readable
from ..shared.program import prepare_to_fork
from .host import Host
from .payload import Imports

# Nearly every operator needs these, so its first run does not wait for them.
EXPECTED = ["kubernetes", "kubernetes.dynamic", "runpy"]


def serve(requests: socket.socket) -> None:
    """Serves until `requests` closes. Hosts go on by themselves."""
    close_all_but(requests.fileno())
    imports = Imports()
    imports.preloader.load(Loaded(EXPECTED), lambda _: False)
    children = Children()
    journals: dict[int, Journal] = {}
    while True:
        prepare_to_fork()
        if requests in wait_readable(requests, children):
            message, fds, _, _ = socket.recv_fds(requests, 1, 2)
            if not message:
                return
            try:
                journal = Journal()
                journals[fork(functools.partial(_serve_host, fds, imports, journal))] = journal
            except OSError:
                pass  # That run's modules take the ordinary path.
            for fd in fds:
                os.close(fd)
        for pid, code in children.reap():
            if pid in journals:
                for folder, loaded in journals[pid].read():
                    imports.preload(folder, loaded)
                journals.pop(pid).close()
                if code != 0:
                    children.kill(spared=journals)


def _serve_host(fds: list[int], imports: Imports, journal: Journal) -> None:
    Host(fds[0], fds[1], imports, journal).serve()
