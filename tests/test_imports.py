"""Who may import what, beyond the order of layers in pyproject.toml."""

import re
import sys
import tomllib
from graphlib import TopologicalSorter
from importlib.metadata import packages_distributions
from pathlib import Path

import grimp
import pytest

PROJECT = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())

BACKENDS = {
    "ai_edge_litert": ["litert"],
    "keras": ["keras"],
    "onnx": ["onnx"],
    "onnxruntime": ["onnx"],
    "tensorflow": ["keras"],
    "tf_keras": ["keras"],
    "torch": ["pytorch", "huggingface"],
    "transformers": ["huggingface"],
}


@pytest.fixture(scope="module")
def imports():
    """What each file imports, in functions and under TYPE_CHECKING too."""
    graph = grimp.build_graph("aebano_widgets", include_external_packages=True, cache_dir=None)
    return {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}


def test_no_files_import_each_other_in_a_circle(imports):
    conveniences = PROJECT["tool"]["importlinter"]["contracts"][0]["ignored_imports"]
    graph = {
        module: {other for other in others if f"{module} -> {other}" not in conveniences}
        for module, others in imports.items()
    }
    assert len(list(TopologicalSorter(graph).static_order())) == len(graph)


@pytest.mark.parametrize("framework", BACKENDS)
def test_only_its_backend_imports_a_framework(imports, framework):
    allowed = tuple(f"aebano_widgets.models.backends.{name}." for name in BACKENDS[framework])
    importers = [module for module, others in imports.items() if framework in others]
    assert not [module for module in importers if not f"{module}.".startswith(allowed)]


def test_every_package_that_is_imported_is_declared(imports):
    def plain(requirement):
        return re.match(r"[\w.-]+", requirement)[0].lower().replace("_", "-")

    extras = PROJECT["project"]["optional-dependencies"]
    groups = [PROJECT["project"]["dependencies"], *(extras[n] for n in extras.keys() - {"test"})]
    declared = {plain(requirement) for group in groups for requirement in group}
    packages = {module.split(".")[0] for module in imports} - sys.stdlib_module_names
    providers = packages_distributions()
    assert not [
        package
        for package in packages - {"aebano_widgets"}
        if declared.isdisjoint(map(plain, providers.get(package, [package])))
    ]
