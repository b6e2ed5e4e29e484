import ast

from support import ROOT

# A package may import only from the tiers below its own.
TIERS = [
    {"__main__"},
    {"cli"},
    {"lab"},
    {"api"},
    {"report"},
    {"explore"},
    {"training", "io"},
    {"engine", "codegen"},
    {"hardware"},
    {"design"},
    {"reference"},
    {"fixed"},
    {"kernels"},
    {"arithmetic"},
    {"files", "limits"},
    {"errors", "__version__"},
]
TIER = {name: depth for depth, names in enumerate(TIERS) for name in names}


def imported_names(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_imports_go_one_way():
    package, checked = ROOT / "hwneuron", 0
    for path in set(package.rglob("*.py")) - {package / "__init__.py"}:
        own = path.relative_to(package).parts[0].removesuffix(".py")
        for name in imported_names(path):
            root, other, *_ = *name.split("."), ""
            if root == "hwneuron" and other != own:
                # The public names stand at the api's tier.
                assert TIER.get(other, TIER["api"]) > TIER[own], f"{path} imports {name}"
                checked += 1
    assert checked > 100
