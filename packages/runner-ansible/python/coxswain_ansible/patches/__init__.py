# SPDX-License-Identifier: GPL-3.0-or-later
"""All that the warm engine changes in Ansible. Importing changes nothing: `install` does."""

from __future__ import annotations

import ansible.cli
from ansible.plugins.loader import init_plugin_loader

from ..shared.cache import Cache
from .actions import Actions
from .plugins import Plugins
from .templates import Templates
from .waiting import Clock
from .workers import Workers
from .wrap import wrap


def install(cache: Cache, payloads_dir: str) -> Actions:
    """Patches this process's Ansible, once and for good. It raises if Ansible is not as a patch expects.

    Returns the patch that sends modules to a host, since each run must give it its own.
    """
    actions, plugins = Actions(cache, payloads_dir), Plugins(cache)
    for patch in (actions, plugins, Templates(cache), Clock(), Workers(cache, plugins)):
        patch.install()
    # Forks inherit the loader, and ansible-playbook must not set it up again.
    init_plugin_loader()
    wrap(ansible.cli, "init_plugin_loader", lambda *_: None)
    return actions
