import ast

from helpers import ROOT

# Each may import only those before it.
LAYERS = [
    "errors limits files progress parallel database labels selection methods",
    "read",
    "features dataset",
    "score",
    "explain ranking",
    "pipeline request api noise_filter",
    "review",
    "export",
    "bench demos",
    "tasks jobs worker access serving commands cli __init__ __main__",
]
LAYER_OF = {name: number for number, names in enumerate(LAYERS) for name in names.split()}


def imports(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module.split(".")


def test_data_flows_one_way_and_the_core_knows_no_dashboard():
    paths = list((ROOT / "rnf_core").rglob("*.py"))
    assert len(paths) > 50
    for path in paths:
        own = LAYER_OF[path.relative_to(ROOT / "rnf_core").parts[0].removesuffix(".py")]
        for package, *rest in imports(path):
            assert package not in ("streamlit", "pages", "pickle"), path
            if package == "rnf_core":
                assert LAYER_OF[rest[0]] <= own, f"{path} imports {rest[0]}"
