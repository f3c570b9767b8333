"""Derives each event's Avro schema from its class. `make schemas` runs this to write them."""

import inspect
import json
from pathlib import Path

import msgspec
from msgspec import inspect as types

from crawlsight.common.bus.codec import EVENT_TYPES
from crawlsight.common.model.value import get_record_name

SCHEMA_DIRECTORY = Path(__file__).parents[2] / "schemas"
# The SHA-256 of the canonical form of each schema that a release has shipped, by file name.
RELEASED_FINGERPRINTS = json.loads(
    (Path(__file__).parents[1] / "compatibility/schemas.json").read_text()
)

PRIMITIVES = {
    types.StrType: "string",
    # Not an Avro enum, so that a new choice needs no new schema.
    types.LiteralType: "string",
    types.IntType: "long",
    types.FloatType: "double",
    types.BoolType: "boolean",
    types.BytesType: "bytes",
    types.NoneType: "null",
}


def derive_schema(event_type):
    return {"namespace": "crawlsight", **_convert_type(types.type_info(event_type), set())}


def _convert_type(type_info, defined_types):
    """`defined_types` has the records that occur earlier in the schema, and so need only a name."""
    match type_info:
        case types.ListType():
            return {"type": "array", "items": _convert_type(type_info.item_type, defined_types)}
        case types.DictType():
            return {"type": "map", "values": _convert_type(type_info.value_type, defined_types)}
        case types.UnionType():
            branches = [_convert_type(member, defined_types) for member in type_info.types]
            return sorted(branches, key=lambda branch: branch != "null")
        case types.StructType(cls=cls):
            if cls in defined_types:
                return get_record_name(cls)
            defined_types.add(cls)
            fields = [_convert_field(field, defined_types) for field in type_info.fields]
            doc = inspect.getdoc(cls)
            return {"type": "record", "name": get_record_name(cls), "doc": doc, "fields": fields}
    return PRIMITIVES[type(type_info)]


def _convert_field(field, defined_types):
    avro_field = {"name": field.encode_name, "type": _convert_type(field.type, defined_types)}
    if isinstance(field.type, types.LiteralType):
        avro_field["doc"] = "One of: " + ", ".join(map(json.dumps, field.type.values))
    if not field.required:
        avro_field["default"] = _get_default(field)
    return avro_field


def _get_default(field):
    if isinstance(field.type, types.StructType):
        return {inner.encode_name: _get_default(inner) for inner in field.type.fields}
    return field.default_factory() if field.default is msgspec.NODEFAULT else field.default


def find_newest_file(name, directory=SCHEMA_DIRECTORY):
    return max(directory.glob(f"{name}.v*.avsc"), key=_get_version, default=None)


def _get_version(path):
    return int(path.suffixes[0].removeprefix(".v"))


def strip_docs(schema):
    """Keeps only what affects readers and writers: the canonical form and the defaults."""
    if isinstance(schema, list):
        return [strip_docs(item) for item in schema]
    if isinstance(schema, dict):
        return {
            key: value if key == "default" else strip_docs(value)
            for key, value in schema.items()
            if key != "doc"
        }
    return schema


def write_schemas(event_types=EVENT_TYPES, directory=SCHEMA_DIRECTORY):
    """Rewrites an unreleased schema in place. A released one gets a successor if it differs."""
    for name, event_type in event_types.items():
        schema = derive_schema(event_type)
        path = find_newest_file(name, directory) or directory / f"{name}.v1.avsc"
        if path.name in RELEASED_FINGERPRINTS:
            if strip_docs(json.loads(path.read_text())) == strip_docs(schema):
                continue
            path = directory / f"{name}.v{_get_version(path) + 1}.avsc"
        path.write_text(_format_schema(schema) + "\n")


def _format_schema(value, indent=""):
    """Formats `value` as JSON, with each field that is not a record on one line."""
    single_line = json.dumps(value)
    if '"fields"' not in single_line and not (isinstance(value, list) and '"name"' in single_line):
        return single_line
    inner_indent = indent + "  "
    if isinstance(value, list):
        items = [_format_schema(item, inner_indent) for item in value]
        brackets = "[]"
    else:
        items = [f'"{key}": {_format_schema(item, inner_indent)}' for key, item in value.items()]
        brackets = "{}"
    return (
        f"{brackets[0]}\n{inner_indent}"
        + f",\n{inner_indent}".join(items)
        + f"\n{indent}{brackets[1]}"
    )


if __name__ == "__main__":
    write_schemas()
