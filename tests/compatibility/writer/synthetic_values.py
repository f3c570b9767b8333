"""Generates values that exercise every field of a type, and checks that coverage."""

from collections import defaultdict
from itertools import count

from msgspec import Struct, inspect, structs

MAX_STRUCT_DEPTH = 4


def walk_type(type_info):
    yield type_info
    match type_info:
        case inspect.StructType(fields=fields):
            children = [field.type for field in fields]
        case inspect.UnionType(types=members):
            children = members
        case (
            inspect.ListType(item_type=inner)
            | inspect.DictType(value_type=inner)
            | inspect.Metadata(type=inner)
        ):
            children = [inner]
        case _:
            children = []
    for child in children:
        yield from walk_type(child)


def find_struct_types(type_info):
    return {info.cls for info in walk_type(type_info) if isinstance(info, inspect.StructType)}


def generate_values(value_type):
    """Returns values with every field set, and values with the defaults at each depth."""
    type_info = inspect.type_info(value_type)
    literals = [info for info in walk_type(type_info) if isinstance(info, inspect.LiteralType)]
    choice_count = max((len(literal.values) for literal in literals), default=1)
    generators = [ValueGenerator(choice_index=index) for index in range(choice_count)]
    generators += [ValueGenerator(default_depth=depth) for depth in range(MAX_STRUCT_DEPTH)]
    return [generator.generate_value(type_info) for generator in generators]


class ValueGenerator:
    """Values differ from field to field, so that two fields cannot be swapped unnoticed.

    `choice_index` selects each Literal's value. Structs at `default_depth` keep their defaults.
    """

    def __init__(self, choice_index=0, default_depth=None):
        self._choice_index, self._default_depth = choice_index, default_depth
        self._depth = 0
        self._serial_numbers = count(3)

    def generate_value(self, type_info):
        serial_number = next(self._serial_numbers)
        match type_info:
            case inspect.StructType():
                return self._generate_struct(type_info)
            case inspect.Metadata(type=inner):
                return self.generate_value(inner)
            case inspect.UnionType(types=[member, inspect.NoneType()]):
                return self.generate_value(member)
            case inspect.ListType(item_type=item_type):
                return [self.generate_value(item_type)]
            case inspect.DictType(key_type=key_type, value_type=value_type):
                return {self.generate_value(key_type): self.generate_value(value_type)}
            case inspect.LiteralType(values=choices):
                return choices[self._choice_index % len(choices)]
            case inspect.BoolType():
                return True
            case inspect.IntType():
                return clamp_number(serial_number, type_info)
            case inspect.FloatType():
                return float(clamp_number(serial_number + 0.5, type_info))
            case inspect.StrType():
                return f"text {serial_number} é"
            case inspect.BytesType():
                return b"\x00\xff %d" % serial_number
        raise TypeError(f"no generator for {type_info}")

    def _generate_struct(self, type_info):
        keeps_defaults = self._depth == self._default_depth
        self._depth += 1
        values = {}
        for field in type_info.fields:
            if keeps_defaults and not field.required:
                continue
            if isinstance(field.type, inspect.BoolType):
                values[field.name] = field.default is not True
            else:
                values[field.name] = self.generate_value(field.type)
        self._depth -= 1
        return type_info.cls(**values)


def clamp_number(number, type_info):
    number += type_info.ge or 0
    return number if type_info.le is None else min(number, type_info.le)


def find_uncovered_fields(root_types, values):
    """Lists each field that `values` never show both at its default and at another value."""
    field_values = defaultdict(list)
    collect_field_values(values, field_values)
    uncovered = set()
    for root_type in root_types:
        for struct_type in find_struct_types(inspect.type_info(root_type)):
            for field in structs.fields(struct_type):
                expected_states = {False} if field.required else {False, True}
                seen_values = field_values[struct_type, field.name]
                if {is_default(field, value) for value in seen_values} != expected_states:
                    uncovered.add(f"{struct_type.__name__}.{field.name}")
    return sorted(uncovered)


def is_default(field, value):
    if callable(field.default_factory):
        return value == field.default_factory()
    return value == field.default


def collect_field_values(value, field_values):
    if isinstance(value, Struct):
        for name in value.__struct_fields__:
            field_values[type(value), name].append(getattr(value, name))
        value = structs.asdict(value)
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            collect_field_values(item, field_values)
