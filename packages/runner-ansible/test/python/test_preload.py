import os
import sys
from collections.abc import Callable
from pathlib import Path

import pytest
from coxswain_ansible.modules.payload import Imports, unpack
from coxswain_ansible.shared.preload import Loaded, Preloader, forget

Load = Callable[[str], Preloader]


@pytest.fixture
def load(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Load:
    forget(["library"])
    monkeypatch.syspath_prepend(tmp_path)

    def load(source: str) -> Preloader:
        (tmp_path / "library.py").write_text(source)
        preloader = Preloader()
        preloader.load(Loaded(["library"]), lambda _: False)
        return preloader

    return load


def test_notes_the_variables_that_an_import_reads(load: Load) -> None:
    preloader = load("import os; os.getenv('COLOUR')")
    assert "library" in sys.modules
    assert [preloader.is_sensitive_to(name) for name in ("COLOUR", "LC_ALL", "OTHER")] == [True, True, False]


@pytest.mark.parametrize(
    "source",
    [
        "import os; os.environ.get('KUBECONFIG')",
        "import threading; threading.Timer(1, int).start()",
        "import os; file = open(os.devnull)",
        "import os; os.environ['LEFT_BEHIND'] = '1'",
        "raise SystemExit",
    ],
)
def test_keeps_no_library_that_forks_cannot_share(load: Load, source: str) -> None:
    load(source)
    assert "library" not in sys.modules
    assert "LEFT_BEHIND" not in os.environ


def test_refuses_a_payload_with_another_version_of_what_is_imported(tmp_path: Path) -> None:
    first, same, other = (
        unpack({"ansible_collections/__init__.py": code, name: b""}, str(tmp_path), lambda _: True)
        for code, name in ((b"A = 1", "a.py"), (b"A = 1", "b.py"), (b"A = 2", "a.py"))
    )
    imports = Imports()
    imports.preload(first, Loaded(["ansible_collections"]))
    assert sys.modules.pop("ansible_collections").A == 1
    assert (imports.is_compatible_with(same), imports.is_compatible_with(other)) == (True, False)
