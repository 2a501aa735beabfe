# SPDX-License-Identifier: GPL-3.0-or-later
"""One call of a module, as the task's worker makes it.

The worker sends three descriptors to its run's host: a socket, and pipes for the module's output. Over the socket it
sends the request, and gets back one byte that accepts it, then one with the exit code.
"""

from __future__ import annotations

import marshal
import os
import select
import socket
from typing import NamedTuple

ACCEPTED = b"+"
KILLED = 137


class Request(NamedTuple):
    folder: str
    module: str
    # Without any, the module is only imported.
    arguments: bytes | None
    # The serialization profile, from ansible-core 2.19 on.
    profile: str | None
    cwd: str
    env: dict[str, str]


def call(host: socket.socket, request: Request) -> tuple[int, bytes, bytes] | None:
    """The exit code, output and errors of the module; None if it has not run and must take the ordinary path."""
    ours, theirs = socket.socketpair()
    (stdout, stdout_end), (stderr, stderr_end) = os.pipe(), os.pipe()
    try:
        try:
            with theirs:
                socket.send_fds(host, [b"c"], [theirs.fileno(), stdout_end, stderr_end])
            ours.sendall(marshal.dumps(tuple(request)))
            ours.shutdown(socket.SHUT_WR)
            if ours.recv(1) != ACCEPTED:
                return None
        except OSError:
            return None
        finally:
            os.close(stdout_end)
            os.close(stderr_end)
        output, errors = _read_all(stdout, stderr)
        return next(iter(ours.recv(1)), KILLED), output, errors
    finally:
        ours.close()
        os.close(stdout)
        os.close(stderr)


def _read_all(*pipes: int) -> list[bytes]:
    chunks: dict[int, list[bytes]] = {pipe: [] for pipe in pipes}
    poll, left = select.poll(), len(pipes)
    for pipe in pipes:
        poll.register(pipe, select.POLLIN)
    while left:
        for pipe, _ in poll.poll():
            if chunk := os.read(pipe, 65536):
                chunks[pipe].append(chunk)
            else:
                poll.unregister(pipe)
                left -= 1
    return [b"".join(chunks[pipe]) for pipe in pipes]
