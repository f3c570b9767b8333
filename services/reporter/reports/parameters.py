"""Base types for the parameters of reports. A field's name is its name in the JSON API."""

from typing import Annotated, Any, Literal, NamedTuple, get_args, get_origin

from msgspec import Struct, structs


class Option(Struct, frozen=True):
    """In a field's `Annotated` metadata, says how the command line takes that parameter."""

    help: str | None = None
    metavar: str | None = None
    # "words" joins one or more positional arguments. "hidden" is for the API only.
    style: Literal[
        "flag", "positional", "optional_positional", "flag_or_positional", "words", "hidden"
    ] = "flag"
    # The default is the field's name, with hyphens.
    flag: str = ""
    # For a list: one value may hold several items, also in a query string.
    is_comma_separated: bool = False


class Parameters(Struct, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """The base of every parameter type, and the type for a report that has no parameters."""


class ListParameters(Parameters, kw_only=True):
    # The cursor `next` of the previous page.
    after: Annotated[str, Option(style="hidden")] = ""


PREFIX_HELP = "only URLs that start with P"
Prefix = Annotated[str, Option(PREFIX_HELP, "P")]
CollectionName = Annotated[str, Option(metavar="C")]
SortField = Annotated[str, Option(metavar="FIELD")]
_Included = Annotated[list[str], Option("only these", is_comma_separated=True)]
_Excluded = Annotated[list[str], Option("all but these", is_comma_separated=True)]


class FilterParameters(ListParameters, kw_only=True):
    """Selects URL records. See UrlFilter."""

    prefix: Prefix = ""
    status: _Included = []
    not_status: _Excluded = []
    reason: _Included = []
    not_reason: _Excluded = []
    collection: CollectionName = ""
    links_to: Annotated[str, Option("only pages that link to URL", "URL")] = ""
    public: Annotated[bool, Option("omit secured pages")] = False
    datasource: Annotated[str, Option("only URLs from this datasource's feeds", "NAME")] = ""


class UrlListParameters(FilterParameters, kw_only=True):
    sort: SortField = ""


class UrlParameters(Parameters, kw_only=True):
    url: Annotated[str, Option(metavar="URL", style="positional")] = ""


_IncludeSecured = Annotated[
    bool, Option("also secured documents, with their access lists; needs an operator's rights")
]


class DocumentParameters(UrlParameters, kw_only=True):
    include_secured: _IncludeSecured = False


class DocumentListParameters(UrlListParameters, kw_only=True):
    include_secured: _IncludeSecured = False


class ParameterField(NamedTuple):
    name: str
    # For a list, the type of its items.
    value_type: Any
    is_list: bool
    is_required: bool
    option: Option


def list_parameter_fields(parameter_type: type[Struct]) -> list[ParameterField]:
    """Describes the fields for a parser of command lines or of query strings."""
    fields = []
    for field in structs.fields(parameter_type):
        is_annotated = get_origin(field.type) is Annotated
        field_type, *metadata = get_args(field.type) if is_annotated else (field.type,)
        option = next((each for each in metadata if isinstance(each, Option)), Option())
        is_list = get_origin(field_type) is list
        value_type = get_args(field_type)[0] if is_list else field_type
        fields.append(
            ParameterField(field.encode_name, value_type, is_list, field.required, option)
        )
    return fields
