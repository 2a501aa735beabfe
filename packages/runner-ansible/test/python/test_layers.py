import ast
import graphlib
import importlib.util
import subprocess
import sys
from pathlib import Path

import coxswain_ansible

PACKAGE = Path(coxswain_ansible.__file__).parent
# Each may import only those before it.
LAYERS = ["shared", "modules", "patches", "playbooks", "keeper"]
FILES = {
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__"): path
    for path in PACKAGE.rglob("*.py")
}


def find_imports(module: str) -> set[str]:
    """The package's own modules that one imports, also inside functions and for types."""
    path = FILES[module]
    package = module if path.name == "__init__.py" else module.rpartition(".")[0]
    found: set[str] = set()
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            found |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            source = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            found |= {name if (name := f"{source}.{alias.name}") in FILES else source for alias in node.names}
    return found & FILES.keys()


def layer_of(module: str) -> int:
    return LAYERS.index(module.split(".")[1])


def test_no_import_goes_upward_or_in_a_circle() -> None:
    imports = {module: find_imports(module) for module in FILES}
    pairs = [(module, other) for module, others in imports.items() for other in others]
    assert ("coxswain_ansible.playbooks.controller", "coxswain_ansible.patches") in pairs
    assert [(module, other) for module, other in pairs if layer_of(other) > layer_of(module)] == []
    graphlib.TopologicalSorter(imports).prepare()


COUNT_PATCHES = """
import importlib, sys

def count_patches():
    modules = [module for name, module in sys.modules.items() if name.startswith(("ansible.", "jinja2."))]
    values = [value for module in modules for value in vars(module).values()]
    values += [value for owner in values if isinstance(owner, type) for value in vars(owner).values()]
    is_function = lambda value: type(value) is type(count_patches)
    return sum(is_function(value) and "coxswain_ansible" in value.__code__.co_filename for value in values)

for name in sys.argv[1:]:
    importlib.import_module(name)
print(count_patches())
from coxswain_ansible import patches, shared
patches.install(shared.cache.Cache(lambda _: False), ".")
print(count_patches())
"""


def test_only_install_patches_ansible() -> None:
    command = [sys.executable, "-c", COUNT_PATCHES, *FILES]
    done = subprocess.run(command, cwd=PACKAGE.parent, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    on_import, installed = map(int, done.stdout.split())
    assert on_import == 0
    assert installed > 0
