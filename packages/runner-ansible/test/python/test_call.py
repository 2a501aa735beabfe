import os
import socket

import pytest
from coxswain_ansible.modules.call import Request, call


class Subclass(str):
    pass


@pytest.mark.parametrize("value", ["plain", Subclass("that marshal refuses")])
def test_a_call_that_cannot_be_made_leaves_the_task_to_ansible(value: str) -> None:
    host, gone = socket.socketpair()
    gone.close()
    with host:
        before = len(os.listdir("/dev/fd"))
        assert call(host, Request("", "ping", b"{}", None, "/", {"VALUE": value})) is None
        assert len(os.listdir("/dev/fd")) == before
