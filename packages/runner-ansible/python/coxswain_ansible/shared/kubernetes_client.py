# SPDX-License-Identifier: GPL-3.0-or-later
"""The two things that are changed in the Kubernetes client, once it is imported ahead of a run."""

from __future__ import annotations

import json
import sys
from typing import IO, Any

CONFIG_MODULES = ("kubernetes.config", "kubernetes.config.kube_config")


class JsonFirst:
    """Stands in for `yaml` where kubeconfigs are read. A run's is JSON, and PyYAML takes milliseconds over it."""

    def __getattr__(self, name: str) -> Any:
        return getattr(sys.modules["yaml"], name)

    def safe_load(self, source: str | IO[str]) -> Any:
        text = source if isinstance(source, str | bytes) else source.read()
        try:
            return json.loads(text)
        except ValueError:
            return sys.modules["yaml"].safe_load(text)


def use_kubeconfig(path: str | None) -> None:
    """The client has read `KUBECONFIG` on import."""
    for module in filter(None, map(sys.modules.get, CONFIG_MODULES)):
        vars(module)["KUBE_CONFIG_DEFAULT_LOCATION"] = "~/.kube/config" if path is None else path
        if "yaml" in vars(module):
            vars(module)["yaml"] = JsonFirst()
