"""Each pinned name is a released name, and the recordings would detect the loss of its pin."""

import json
import re

from msgspec import Struct, structs

from crawlsight.common.bus.codec import EVENT_TYPES, decode_event
from crawlsight.common.model.value import Value, get_record_name
from crawlsight.common.runtime.backend import Deployment
from crawlsight.common.settings.connections import ConnectionSettings
from crawlsight.common.system.data_directory import DataDirectory
from tests.support.avro_schemas import RELEASED_FINGERPRINTS, SCHEMA_DIRECTORY

from .release_files import RELEASES_DIRECTORY, ReleaseFiles
from .stored_values import read_store


def find_recorded_fields(recorded, decoded):
    """Yields (struct type, stored name) for each field that is compared with `recorded`."""
    if isinstance(decoded, Struct):
        for field in structs.fields(decoded):
            if field.encode_name in recorded:
                yield type(decoded), field.encode_name
                field_value = getattr(decoded, field.name)
                yield from find_recorded_fields(recorded[field.encode_name], field_value)
    elif isinstance(decoded, dict):
        for key in recorded:
            yield from find_recorded_fields(recorded[key], decoded[key])
    elif isinstance(decoded, list):
        for recorded_item, decoded_item in zip(recorded, decoded, strict=True):
            yield from find_recorded_fields(recorded_item, decoded_item)


def read_recorded_fields(release, data_directory):
    """Returns the fields of the release's synthetic rows, blobs and events."""
    release.extract_archive("synthetic-embedded", data_directory)
    deployment = Deployment(DataDirectory(data_directory), ConnectionSettings())
    with deployment.open_backend() as backend:
        rows = read_store(backend.store)
    fields = set(find_recorded_fields(release.read_json("synthetic-embedded")["values"], rows))
    for name, samples in release.read_json("interface")["events"].items():
        for sample in samples:
            event = decode_event(bytes.fromhex(sample["body"]), (EVENT_TYPES[name],))
            fields.update(find_recorded_fields(sample["value"], event))
    return fields


def test_every_pinned_field_is_in_a_recording(tmp_path):
    """Without its pin, a recorded field is reported as missing by test_stored_values.py."""
    recorded_fields = set()
    for directory in RELEASES_DIRECTORY.iterdir():
        release = ReleaseFiles(directory.name)
        recorded_fields |= read_recorded_fields(release, tmp_path / directory.name)
    pinned_fields = {
        (value_type, field.encode_name)
        for value_type in Value.__subclasses__()
        for field in structs.fields(value_type)
        if field.encode_name != field.name
    }
    assert pinned_fields
    assert pinned_fields - recorded_fields == set()


def test_every_pinned_record_name_is_in_a_released_schema():
    released_names = set()
    for file_name in RELEASED_FINGERPRINTS:
        schema_json = json.dumps(json.loads((SCHEMA_DIRECTORY / file_name).read_text()))
        released_names.update(re.findall(r'"type": "record", "name": "(\w+)"', schema_json))
    pinned_names = {
        get_record_name(value_type)
        for value_type in Value.__subclasses__()
        if get_record_name(value_type) != value_type.__name__
    }
    assert pinned_names
    assert pinned_names - released_names == set()
