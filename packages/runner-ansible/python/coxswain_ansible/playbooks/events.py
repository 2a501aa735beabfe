# SPDX-License-Identifier: GPL-3.0-or-later
"""Turns what a playbook prints into the lines that `ansible-runner --json` would."""

from __future__ import annotations

import codecs
import contextlib
import json
import os
import socket
from typing import Any

from ansible_runner.config.runner import RunnerConfig
from ansible_runner.utils import OutputEventFilter


class EventRelay:
    def __init__(self, terminal: int, operator: socket.socket, config: RunnerConfig) -> None:
        os.set_blocking(terminal, False)
        self._terminal = terminal
        self._operator = operator
        self._ident = config.ident
        self._events_dir = os.path.join(config.artifact_dir, "job_events")
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._filter = OutputEventFilter(None, self._send, suppress_ansible_output=True)

    def fileno(self) -> int:
        return self._terminal

    def pump(self) -> bool:
        """Passes on some output, and returns whether there was any."""
        try:
            data = os.read(self._terminal, 65536)
        except BlockingIOError:
            return False
        self._filter.write(self._decoder.decode(data))
        return bool(data)

    def drain(self) -> None:
        # This is more than a terminal holds, and does not wait on a stray process that goes on printing.
        for _ in range(100):
            if not self.pump():
                break
        self._filter.close()

    def _send(self, event: dict[str, Any]) -> None:
        if "counter" not in event:
            return
        if "uuid" not in event or event.get("event") == "verbose":
            line = json.dumps({"counter": event["counter"], "stdout": event["stdout"]})
        else:
            line = self._join_with_data({**event, "runner_ident": self._ident})
        self._operator.sendall(line.encode() + b"\n")

    def _join_with_data(self, event: dict[str, Any]) -> str:
        """Joins the event with the data that the callback has left in a file, which is JSON already."""
        with contextlib.suppress(OSError):
            path = os.path.join(self._events_dir, f"{event['uuid']}-partial.json")
            with open(path, "rb") as file:
                data = file.read().decode()
            os.remove(path)
            del event["uuid"]
            return f"{json.dumps(event)[:-1]}, {data[1:]}"
        return json.dumps(event)
