"""The fixture writer works with the current code, which it will record as the next release."""

import sys

import pytest

from .release_files import ReleaseFiles
from .scenario import PENDING_FEED_URL
from .writer.__main__ import FixtureWriter


@pytest.fixture
def release_files(tmp_path):
    files = ReleaseFiles("next", releases_directory=tmp_path)
    files.directory.mkdir()
    return files


@pytest.mark.parametrize(
    "backend_name", ["embedded", pytest.param("cluster", marks=pytest.mark.thorough)]
)
def test_the_writer_fills_every_table(request, tmp_path, release_files, backend_name):
    cluster = request.getfixturevalue("cluster") if backend_name == "cluster" else None
    FixtureWriter(sys.executable, release_files, tmp_path, cluster).write_synthetic_store()
    recording = release_files.read_json(f"synthetic-{backend_name}")
    assert all(recording["values"].values())
    assert bool(recording["replayed_marks"]) == bool(cluster)


@pytest.mark.thorough
def test_the_writer_records_an_interrupted_crawl(tmp_path, release_files):
    FixtureWriter(sys.executable, release_files, tmp_path, cluster=None).write_crawl()
    recording = release_files.read_json("crawl-embedded")
    assert {"pages", "results", "commands"} <= {topic for topic, _, _ in recording["messages"]}
    assert recording["resumed"]["state"] == "complete"
    assert PENDING_FEED_URL in recording["resumed"]["outcomes"]
    assert all(release_files.read_json("interface")["names"].values())
