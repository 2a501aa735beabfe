from coxswain_ansible.journal import Journal
from coxswain_ansible.playbooks.memory import MAX_BYTES, Memory


def test_learns_from_a_run_and_forgets_the_oldest_past_its_limit() -> None:
    run, server = Memory(lambda _: False), Memory(lambda _: False)
    run.journal = Journal()
    for key in ("first", "second", "second", "third"):
        run.put(key, bytes(MAX_BYTES * 2 // 5))
    server.learn(run.journal)
    assert [server.get(key) is not None for key in ("first", "second", "third")] == [False, True, True]
