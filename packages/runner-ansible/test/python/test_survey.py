from pathlib import Path

from coxswain_ansible.playbooks.survey import Needs, survey


def test_finds_modules_and_lookups_of_kubernetes_core(tmp_path: Path) -> None:
    (tmp_path / "main.yml").write_text("- k8s_info:\n- name: k8s\n  kubernetes.core.k8s: {}\n")
    (tmp_path / "notes.md").write_text("- k8s_exec: {{ lookup('k8s') }}")
    assert survey([str(tmp_path)]) == Needs(["k8s_info", "kubernetes.core.k8s"], lookup=False)
    (tmp_path / "page.j2").write_text("{{ query('kubernetes.core.k8s', kind='Pod') }}")
    assert survey([str(tmp_path), str(tmp_path / "missing")]).lookup
