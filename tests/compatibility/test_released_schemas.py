"""A released Avro schema never changes. A changed event gets the next version."""

import json
import shutil

import msgspec
import pytest
from fastavro.schema import fingerprint, to_parsing_canonical_form

from crawlsight.common.model.events import ReachableUrls
from tests.support.avro_schemas import RELEASED_FINGERPRINTS, SCHEMA_DIRECTORY, write_schemas


@pytest.fixture
def schema_directory(tmp_path):
    shutil.copy(SCHEMA_DIRECTORY / "Reach.v1.avsc", tmp_path)
    return tmp_path


def read_files(directory):
    return {path.name: path.read_text() for path in directory.iterdir()}


def define_reach_record(*extra_fields, doc=""):
    fields = [("crawler", str), ("generation", int), ("urls", list[str]), *extra_fields]
    return {"Reach": msgspec.defstruct("Reach", fields, namespace={"__doc__": doc})}


@pytest.mark.parametrize("file_name", RELEASED_FINGERPRINTS)
def test_a_released_schema_keeps_its_canonical_form(file_name):
    canonical_form = to_parsing_canonical_form(
        json.loads((SCHEMA_DIRECTORY / file_name).read_text())
    )
    assert fingerprint(canonical_form, "SHA-256") == RELEASED_FINGERPRINTS[file_name]


def test_a_changed_docstring_writes_nothing(schema_directory):
    released_files = read_files(schema_directory)
    write_schemas(define_reach_record(doc=f"Not {ReachableUrls.__doc__}"), schema_directory)
    assert read_files(schema_directory) == released_files


def test_changes_between_two_releases_make_one_new_version(schema_directory):
    released_text = read_files(schema_directory)["Reach.v1.avsc"]
    for field_name in ("first_attempt", "second_attempt"):
        write_schemas(define_reach_record((field_name, int, 0)), schema_directory)
        files = read_files(schema_directory)
        assert files.keys() == {"Reach.v1.avsc", "Reach.v2.avsc"}
        assert files["Reach.v1.avsc"] == released_text
        assert json.loads(files["Reach.v2.avsc"])["fields"][-1]["name"] == field_name
