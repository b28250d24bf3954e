import ast
from importlib.util import resolve_name
from pathlib import Path

import hcvote

PACKAGE = Path(hcvote.__file__).parent
DETECTORS = ["_detectors", "stats", "neighbors", "deviation"]  # none uses another
LAYERS = [
    ["_kernels", "_core", "_cpu"],
    ["_trees"],
    ["_search"],
    DETECTORS,
    ["_adapters", "plot"],
    ["_cli", "__main__", "__init__"],
]


def layer(module):
    """The base is every top file that no layer names."""
    top = [*module.split("."), ""][1]
    return next((rank for rank, names in enumerate(LAYERS) if top in names), -1)


def test_imports_run_one_way():
    checked = 0
    for path in PACKAGE.rglob("*.py"):
        module = ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts)
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.level:
                home = resolve_name(
                    "." * node.level + (node.module or ""), module.rpartition(".")[0]
                )
                for alias in node.names:
                    assert layer(f"{home}.{alias.name}") <= max(layer(module), 0), (module, home)
                    tops = {name.split(".")[1] for name in (module, f"{home}.{alias.name}")}
                    assert len(tops & set(DETECTORS)) < 2, (module, home)
                    checked += 1
    assert checked > 100
