import ast
import re
from pathlib import Path

import bench

PACKAGE = Path(bench.__file__).parent
SQL = re.compile(r"\bSELECT\b[^.]*\bFROM\b|\bFROM \w+ WHERE\b|\bIN \?|\b(GROUP|ORDER) BY\b")


def uses_sql(node):
    if isinstance(node, ast.Constant):
        return isinstance(node.value, str) and SQL.search(node.value)
    if isinstance(node, ast.Import):
        return any(name.name == "duckdb" for name in node.names)
    if isinstance(node, ast.ImportFrom):
        return node.module == "duckdb"
    if isinstance(node, ast.Call):
        return re.search(
            r"^(self\._?)?db\.(query|rows|runs|connection\.\w+)\(.+\)$", ast.unparse(node)
        )
    return False


def places_with_sql(paths):
    return [
        f"{path.relative_to(PACKAGE)}:{node.lineno}"
        for path in paths
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if uses_sql(node)
    ]


def test_no_sql_stands_outside_the_store():
    store = set((PACKAGE / "store").rglob("*.py"))
    assert places_with_sql([PACKAGE / "store" / "figures.py"])
    assert places_with_sql(sorted(set(PACKAGE.rglob("*.py")) - store)) == []
