# SPDX-License-Identifier: GPL-3.0-or-later
"""The entry of the Python side: `main.py COMMAND ARGUMENTS...`, started by the operator."""

import importlib
import sys

COMMANDS = {"keep": "keeper", "serve": "playbooks.server"}

if __name__ == "__main__":
    command = importlib.import_module(f"coxswain_ansible.{COMMANDS[sys.argv[1]]}")
    command.main(sys.argv[2:])
