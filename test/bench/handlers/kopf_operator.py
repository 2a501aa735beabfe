"""The same work in kopf, tuned: async handlers, one pooled session, uvloop, no Events, no peering."""

import json
import os
import ssl
import time
from pathlib import Path
from typing import Any

import aiohttp
import kopf

CONFIG = json.loads(Path(os.environ["KUBECONFIG"]).read_text())
CLUSTER = CONFIG["clusters"][0]["cluster"]
TOKEN = CONFIG["users"][0]["user"]["token"]


@kopf.on.login()
def login(**_: Any) -> kopf.ConnectionInfo:
    return kopf.ConnectionInfo(server=CLUSTER["server"], ca_path=CLUSTER["certificate-authority"], token=TOKEN)


@kopf.on.startup()
async def configure(settings: kopf.OperatorSettings, memo: kopf.Memo, **_: Any) -> None:
    settings.posting.enabled = False
    # In the status, kopf's own records need no request of their own.
    settings.persistence.diffbase_storage = kopf.StatusDiffBaseStorage()
    settings.persistence.progress_storage = kopf.StatusProgressStorage()
    settings.queueing.worker_limit = int(os.environ.get("KOPF_WORKERS", "64")) or None
    # An idle worker keeps its slot for this long.
    settings.queueing.idle_timeout = 0.01
    memo.session = aiohttp.ClientSession(
        base_url=CLUSTER["server"],
        connector=aiohttp.TCPConnector(ssl=ssl.create_default_context(cafile=CLUSTER["certificate-authority"])),
        headers={"authorization": f"Bearer {TOKEN}", "content-type": "application/apply-patch+yaml"},
        raise_for_status=True,
    )


@kopf.on.create("bench.example.com", "v1", "notes")
@kopf.on.update("bench.example.com", "v1", "notes")
async def reconcile(name: str, namespace: str, spec: kopf.Spec, patch: kopf.Patch, memo: kopf.Memo, **_: Any) -> None:
    called_at = str(time.monotonic_ns())
    settings = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": {"text": spec["text"]}}
    kopf.append_owner_reference(settings)
    path = f"/api/v1/namespaces/{namespace}/configmaps/{name}?fieldManager=kopf&force=true"
    async with memo.session.patch(path, data=json.dumps(settings)) as response:
        await response.read()
    patch.status.update(ready=True, calledAt=called_at)
