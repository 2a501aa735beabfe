from ansible.plugins.callback import CallbackBase

results = []


class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "aggregate"
    CALLBACK_NAME = "tally"
    CALLBACK_NEEDS_ENABLED = True

    def v2_runner_on_ok(self, result):
        results.append(result)

    def v2_playbook_on_stats(self, stats):
        self._display.display(f"tally: {len(results)}")
