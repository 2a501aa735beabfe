"""Reports what a module can see of its process, or ends in the way that it is asked to."""

import atexit
import json
import os
import signal
import sys
import threading
import time

from ansible.module_utils.basic import AnsibleModule
from ansible.module_utils.counter import calls

module = AnsibleModule({"end": {}, "value": {"type": "raw"}})
end = module.params["end"]
calls.append(1)

if end == "raise":
    raise ValueError("a fault")
if end == "kill":
    os.kill(os.getpid(), signal.SIGKILL)
if end == "abruptly":
    os._exit(7)
if end == "forked":
    if not os.fork():
        sys.exit(9)
    os.wait()
    sys.exit(5)
if end == "at-exit":
    atexit.register(lambda: print('{"late": true}'))
    sys.exit()
if end == "in-thread":
    threading.Timer(0.1, lambda: print('{"late": true}')).start()
    sys.exit()
if end != "not":
    seen = {
        "calls": len(calls),
        "polluted": hasattr(json, "polluted"),
        "value": module.params["value"],
        "cwd": os.getcwd(),
        "stdin": sys.stdin.read(),
        "env": {name: os.environ.get(name) for name in ("FROM_OPERATOR", "FROM_TASK", "PWD", "LEFT_BEHIND")},
        "zone": time.tzname[0],
        "optimized": sys.flags.optimize,
        "tmpdir_mode": oct(os.stat(module.tmpdir).st_mode),
        "verbosity": module._verbosity,
        "open_files": len(os.listdir("/dev/fd")) < 8,
        "has_controller": "ansible.executor" in sys.modules,
    }
    json.polluted = os.environ["LEFT_BEHIND"] = "yes"
    module.exit_json(seen=seen)
