"""The base class of every stored row and every event."""

from msgspec import Struct, json


class Value(Struct, kw_only=True, omit_defaults=True, gc=False):
    """Encoding omits each field that has its default, so a released default must never change.

    Decoding ignores unknown fields. A renamed field must therefore pin its released name with
    `field(name=...)`, or it reads back as its default. A renamed class that is an Avro record pins
    its released name in the class variable `record_name`.

    An absent string is "" and an absent number is 0, because Avro unions cost twice as much to
    encode.
    """


def encode_json(value: object) -> str:
    return json.encode(value).decode()


def get_record_name(value_type: type[Struct]) -> str:
    """Returns the Avro record's name: the class variable `record_name`, or else the class name."""
    record_name: str = vars(value_type).get("record_name", value_type.__name__)
    return record_name
