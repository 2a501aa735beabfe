import os

from coxswain_ansible.shared.journal import Journal
from coxswain_ansible.shared.processes import fork


def test_gives_each_entry_of_a_fork_once() -> None:
    journal = Journal()
    os.waitpid(fork(lambda: journal.write(compile("6 * 7", "", "eval"))), 0)
    assert [eval(code) for code in journal.read()] == [42]
    assert list(journal.read()) == []


def test_stops_at_an_entry_whose_writer_was_killed() -> None:
    journal = Journal()
    journal.write("whole")
    journal.write("cut short")
    os.ftruncate(journal.fd, os.fstat(journal.fd).st_size - 3)
    assert list(journal.read()) == ["whole"]
