"""Formats a cell's number as a spreadsheet displays it (ECMA-376, part 1, 18.8.31)."""

import math
import operator
import re
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from typing import NamedTuple

from .date_formats import DATE_TOKEN, DateFormat
from .numeric_formats import PLACEHOLDERS, compile_numeric_format, join_literals

type NumberFormatter = Callable[[float], str]

ISO_DATE, ISO_DATE_TIME = "yyyy-mm-dd", "yyyy-mm-dd hh:mm"
# The date and currency formats that depend on the reader's locale are given in a neutral form.
_BUILTIN_CODES = {
    **dict(enumerate(["General", "0", "0.00", "#,##0", "#,##0.00"])),
    **dict.fromkeys([5, 6, 37, 38, 41, 42], "#,##0;(#,##0)"),
    **dict.fromkeys([7, 8, 39, 40, 43, 44], "#,##0.00;(#,##0.00)"),
    **dict(enumerate(["0%", "0.00%", "0.00E+00", "# ?/?", "# ??/??", ISO_DATE, "d-mmm-yy"], 9)),
    **dict(enumerate(["d-mmm", "mmm-yy", "h:mm AM/PM", "h:mm:ss AM/PM", "h:mm", "h:mm:ss"], 16)),
    22: ISO_DATE_TIME,
    **dict.fromkeys([*range(27, 32), 36, *range(50, 59)], ISO_DATE),
    **dict.fromkeys(range(32, 36), "h:mm:ss"),
    **dict(enumerate(["mm:ss", "[h]:mm:ss", "mm:ss.0", "##0.0E+0"], 45)),
}
_TOKEN = re.compile(
    rf'"[^"]*"?|[\\_*].|general|e[+-]|{DATE_TOKEN.pattern}|\[[^\]]*\]|.', re.IGNORECASE | re.DOTALL
)
_SYMBOLS = frozenset([*"0123456789#?.,/%@", "e+", "e-", "general"])
_CONDITION = re.compile(r"\[(<[=>]?|>=?|=)\s*(-?\d+(?:\.\d+)?)\]")
_OPERATORS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "=": operator.eq,
    "<>": operator.ne,
}
_MAX_CODE_LENGTH = 255  # Excel's own limit.


class _Section(NamedTuple):
    format_value: NumberFormatter
    condition: tuple[str, float] | None
    has_digits: bool


class WorkbookFormats:
    """The number formats of a workbook's cell styles."""

    def __init__(
        self, format_ids: Iterable[int], custom_codes: Mapping[int, str], is_1904: bool
    ) -> None:
        """`format_ids` has the format of each cell style."""
        self._is_1904 = is_1904
        self._day_serials: set[float] = set()
        codes = _BUILTIN_CODES | dict(custom_codes)
        # By the index of the style.
        self.formatters = {
            index: self._create_formatter(codes.get(format_id, "General"))
            for index, format_id in enumerate(format_ids)
        }

    def list_iso_dates(self) -> list[str]:
        """Returns the dates that were formatted in another way, since "3/5/24" is ambiguous."""
        return list(map(compile_format(ISO_DATE, self._is_1904), sorted(self._day_serials)))

    def _create_formatter(self, code: str) -> NumberFormatter:
        format_value = compile_format(code, self._is_1904)
        units = {token[0] for token in _TOKEN.findall(code[:_MAX_CODE_LENGTH].lower())}
        if not {"d", "y"} <= units or ISO_DATE in code.lower().replace("\\", ""):
            return format_value

        def format_date(serial: float) -> str:
            self._day_serials.add(serial // 1)
            return format_value(serial)

        return format_date


def format_general(value: float) -> str:
    """Excel shows 15 digits, which hides binary rounding and the ".0" of whole numbers."""
    return f"{value:.15g}"


@lru_cache(maxsize=1024)
def compile_format(code: str, is_1904: bool = False) -> NumberFormatter:
    """With `is_1904`, dates count from 1904, as in old Excel for Mac."""
    if code.lower() in ("", "general", "@") or len(code) > _MAX_CODE_LENGTH:
        return format_general
    token_lists: list[list[str]] = [[]]
    for token in _TOKEN.findall(code):
        if token == ";":
            token_lists.append([])
        else:
            token_lists[-1].append(token)
    if len(token_lists) > 1 and "@" in token_lists[-1]:  # That section is for text.
        token_lists.pop()
    sections = [_compile_section(tokens, is_1904) for tokens in token_lists[:3]]
    has_conditions = any(section.condition for section in sections)
    select_section = _select_by_condition if has_conditions else _select_by_sign

    def format_value(value: float) -> str:
        if not math.isfinite(value):
            return format_general(value)
        section, needs_sign = select_section(sections, value)
        text = section.format_value(abs(value)).strip()
        return f"-{text}" if needs_sign and section.has_digits else text

    return format_value


def _select_by_sign(sections: list[_Section], value: float) -> tuple[_Section, bool]:
    """The sections are for positive numbers, negative numbers and zero."""
    if value < 0:
        return (sections[1], False) if len(sections) > 1 else (sections[0], True)
    return sections[2 if value == 0 and len(sections) > 2 else 0], False


def _select_by_condition(sections: list[_Section], value: float) -> tuple[_Section, bool]:
    for section in sections:
        if not section.condition:
            return section, value < 0
        symbol, operand = section.condition
        if _OPERATORS[symbol](value, operand):
            is_for_negatives = symbol in ("<", "<=") and operand <= 0
            return section, value < 0 and not is_for_negatives
    return _Section(format_general, None, True), value < 0


def _compile_section(source_tokens: list[str], is_1904: bool) -> _Section:
    matches = filter(None, map(_CONDITION.fullmatch, source_tokens))
    condition = next(((match[1], float(match[2])) for match in matches), None)
    tokens = list(map(_normalize_token, source_tokens))
    if any(DATE_TOKEN.fullmatch(token) for token in tokens):
        return _Section(DateFormat(tokens, is_1904).format_value, condition, True)
    for index, token in enumerate(tokens):
        if token.lower() in ("general", "@"):
            prefix, suffix = join_literals(tokens[:index]), join_literals(tokens[index + 1 :])
            return _Section(_add_affixes(prefix, suffix), condition, True)
    if not any(token in PLACEHOLDERS for token in tokens):
        literal = join_literals(tokens)
        return _Section(lambda _: literal, condition, False)
    return _Section(compile_numeric_format(tokens), condition, True)


def _add_affixes(prefix: str, suffix: str) -> NumberFormatter:
    return lambda value: prefix + format_general(value) + suffix


def _normalize_token(token: str) -> str:
    """Returns a symbol unchanged, and a literal with a quotation mark before it."""
    if token.lower() in _SYMBOLS or DATE_TOKEN.fullmatch(token):
        return token
    if token.startswith("[$"):  # A currency symbol and a locale, such as [$€-407].
        return '"' + token[2:-1].partition("-")[0]
    if token[0] in "[*_":  # A color, a condition, or padding.
        return '"'
    if token[0] == '"':
        return '"' + token.strip('"')
    return '"' + token[-1]
