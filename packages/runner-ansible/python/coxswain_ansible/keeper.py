# SPDX-License-Identifier: GPL-3.0-or-later
"""The keeper is the parent of a run, and outlives all of its processes.

It holds a lifeline to the operator. When that closes, because the run is cancelled or the operator is dead, it kills
whatever is left of the run. Its last line of output is the run's exit code.
"""

from __future__ import annotations

import os
import shutil

from .shared.processes import Children, fork, report_exit, wait_readable


def main(arguments: list[str]) -> None:
    """Keeps one command. Standard input is the lifeline."""
    run_dir, *command = arguments

    def execute() -> None:
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(1, 2)
        os.execvp(command[0], command)

    children = Children()
    try:
        pid = fork(execute)
        while (code := dict(children.reap()).get(pid)) is None:
            if 0 in wait_readable(0, children):
                return
        report_exit(1, code)
        children.linger(0)
    finally:
        children.kill()
        shutil.rmtree(run_dir, ignore_errors=True)
