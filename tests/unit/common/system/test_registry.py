import importlib.metadata
import json

import pytest

from crawlsight.common.system.registry import Registry
from tests.support.plugins import install_plugin

GROUP = "crawlsight.examples"


def test_a_builtin_entry_loads_without_an_entry_point_scan(monkeypatch):
    monkeypatch.setattr(importlib.metadata, "entry_points", lambda **_: pytest.fail("scanned"))
    paths = {"absolute": "json:loads", "relative": ".decoder:JSONDecoder", "lazy": "absent:x"}
    registry = Registry(GROUP, paths, package="json")
    assert "lazy" in registry
    assert registry.builtin_names == ["absolute", "relative", "lazy"]
    assert registry.load_entry("absolute") is json.loads
    assert registry.load_entry("relative") is json.JSONDecoder


def test_an_entry_point_adds_a_name_and_cannot_replace_a_builtin(tmp_path, monkeypatch):
    entries = {"added": "json:JSONDecoder.decode", "builtin": "json:dumps"}
    monkeypatch.syspath_prepend(install_plugin(tmp_path, GROUP, entries))
    registry = Registry(GROUP, {"builtin": "json:loads"})
    assert registry.list_names() == ["builtin", "added"]
    assert registry.load_entry("added") is json.JSONDecoder.decode
    assert registry.load_entry("builtin") is json.loads


def test_an_unknown_name_raises_key_error():
    registry = Registry(GROUP, {})
    assert "absent" not in registry
    with pytest.raises(KeyError, match="absent"):
        registry.load_entry("absent")
