"""Avro single-object encoding: the bytes C3 01, the schema's fingerprint, then the body."""

import json
from functools import cache
from importlib.resources import files
from io import BytesIO
from typing import Any, NamedTuple, get_args

import msgspec
from fastavro import parse_schema, schemaless_reader, schemaless_writer
from fastavro.schema import fingerprint, to_parsing_canonical_form

from ..model.events import Event
from ..model.value import get_record_name

# By Avro record name.
EVENT_TYPES: dict[str, type[Event]] = {
    get_record_name(event_type): event_type for event_type in get_args(Event)
}
_HEADER_BYTES = 10


class EventDecodeError(Exception):
    pass


class _SchemaVersion(NamedTuple):
    header: bytes
    schema: Any


def compute_schema_header(schema: Any) -> bytes:
    # fastavro's hex string is already little-endian, as the specification requires.
    fingerprint_hex = fingerprint(to_parsing_canonical_form(schema), "CRC-64-AVRO")
    return b"\xc3\x01" + bytes.fromhex(fingerprint_hex)


@cache
def _load_schema_versions(event_type: type[Event]) -> list[_SchemaVersion]:
    """Returns every version of the event's schema, starting with Name.v1.avsc."""
    record_name = get_record_name(event_type)
    versions: list[_SchemaVersion] = []
    while True:
        schema_file = files("crawlsight.schemas") / f"{record_name}.v{len(versions) + 1}.avsc"
        if not schema_file.is_file():
            return versions
        schema = parse_schema(json.loads(schema_file.read_text()))
        versions.append(_SchemaVersion(compute_schema_header(schema), schema))


def encode_event(event: Event) -> bytes:
    header, schema = _load_schema_versions(type(event))[-1]
    output = BytesIO()
    output.write(header)
    datum = msgspec.to_builtins(event, builtin_types=(bytes,))
    for result in datum.get("results", ()):
        # "facts" and "Facts" are the Avro names of `metadata` and `DocumentMetadata`.
        if "facts" in result:
            # Given a (union branch, value) tuple, fastavro skips validating the value.
            result["facts"] = "crawlsight.Facts", result["facts"]
    schemaless_writer(output, schema, datum)
    return output.getvalue()


def decode_event(body: bytes, expected_types: tuple[type[Event], ...]) -> Event:
    """Reads with the writer's schema. Fields that were added later take their defaults."""
    for event_type in expected_types:
        for header, schema in _load_schema_versions(event_type):
            if body.startswith(header):
                stream = BytesIO(body)
                stream.seek(_HEADER_BYTES)
                try:
                    return msgspec.convert(schemaless_reader(stream, schema), event_type)
                except Exception as error:  # fastavro raises many types for corrupt input.
                    record_name = get_record_name(event_type)
                    raise EventDecodeError(f"damaged {record_name}: {error!r}") from error
    raise EventDecodeError(f"no schema of this topic has the header {body[:_HEADER_BYTES].hex()}")
