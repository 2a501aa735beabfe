# SPDX-License-Identifier: GPL-3.0-or-later
"""One call of a module, as its own process does it. This stands in for the AnsiballZ wrapper."""

from __future__ import annotations

import contextlib
import marshal
import os
import socket

from ..shared.journal import Journal
from ..shared.preload import enter_environment
from ..shared.processes import close_all_but
from ..shared.program import run_program
from .call import ACCEPTED, Request
from .entry import enter_module
from .payload import Imports


def execute(orders: socket.socket, imports: Imports, journal: Journal) -> None:
    """Waits for a call. It is forked ahead of that, so that the fork is no part of a task's time."""
    close_all_but(orders.fileno(), journal.fd)
    mark, environment = imports.preloader.mark(), dict(os.environ)
    _, fds, _, _ = socket.recv_fds(orders, 1, 3)
    if not fds:
        return
    orders.close()
    caller = socket.socket(fileno=fds[0])
    caller.set_inheritable(False)
    with caller.makefile("rb") as stream:
        request = Request(*marshal.loads(stream.read()))

    differing = {name for name, _ in request.env.items() ^ environment.items()}
    if any(map(imports.preloader.is_sensitive_to, differing)) or not imports.is_compatible_with(request.folder):
        caller.shutdown(socket.SHUT_RDWR)
        return
    os.chdir(request.cwd)
    enter_environment(request.env)
    imports.enter(request.folder)
    stdin, stdin_end = os.pipe()
    for source, target in ((stdin, 0), (fds[1], 1), (fds[2], 2)):
        os.dup2(source, target)
        os.close(source)
    os.close(stdin_end)
    caller.sendall(ACCEPTED)

    pid = os.getpid()
    code = run_program(lambda: enter_module(request.folder, request.module, request.arguments, request.profile))
    if os.getpid() != pid:
        os._exit(code)  # This is a fork that the module has made.
    if loaded := imports.preloader.loaded_since(mark, lambda name: imports.is_shareable(request.folder, name)):
        journal.write((request.folder, loaded))
    # The worker need not wait for the kernel to take this process apart.
    os.closerange(1, 3)
    with contextlib.suppress(OSError):
        caller.sendall(bytes([code]))
    os._exit(code)
