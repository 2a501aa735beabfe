import os
import subprocess
import sys
from pathlib import Path

import pytest

STARTUP = Path(__file__).parents[2] / "python" / "startup"
SHOW = "from kubernetes import client; print(client.Configuration().no_proxy)"


@pytest.mark.parametrize(
    ("given", "expected"),
    [("", "localhost,127.0.0.1"), (".svc,localhost", ".svc,localhost,127.0.0.1"), ("*", "*")],
)
def test_adds_loopback_to_the_exceptions(given, expected):
    env = {**os.environ, "PYTHONPATH": str(STARTUP), "no_proxy": given, "NO_PROXY": given}
    assert subprocess.check_output([sys.executable, "-c", SHOW], env=env, text=True).strip() == expected
