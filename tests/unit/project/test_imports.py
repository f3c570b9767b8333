"""The dependency rules that the import-linter contracts in pyproject.toml cannot express."""

from graphlib import TopologicalSorter
from pathlib import Path

import grimp
import pytest

from crawlsight.reporter.projection.snapshot import ProjectionSnapshot

SOURCE_DIRECTORY = Path(__file__).parents[3] / "services"


def test_the_module_graph_has_no_cycle():
    """The acyclic_siblings contract misses a cycle through a package's own `__init__`."""
    graph = grimp.build_graph("crawlsight", cache_dir=None)
    imports = {name: graph.find_modules_directly_imported_by(name) for name in graph.modules}
    # static_order raises CycleError, which lists the modules of the cycle.
    ordered_modules = list(TopologicalSorter(imports).static_order())
    assert "crawlsight.cli.main" in ordered_modules


@pytest.mark.parametrize("package", ["cli", "console"])
def test_user_interfaces_execute_no_sql(package):
    """A snapshot that is passed as an argument needs no import."""
    query_call = f".{ProjectionSnapshot.execute_query.__name__}("
    source_files = list((SOURCE_DIRECTORY / package).rglob("*.py"))
    assert source_files
    assert [file.name for file in source_files if query_call in file.read_text()] == []
