"""Formats a number by one section of a format code: decimal, scientific or fractional.

A literal in a list of tokens starts with a quotation mark.
"""

import math
import re
from collections.abc import Callable
from decimal import ROUND_HALF_UP, Context, Decimal
from fractions import Fraction
from itertools import takewhile

PLACEHOLDERS = ("0", "#", "?")
# Enough digits for the largest float, with the most decimals that a code can ask for.
_CONTEXT = Context(prec=1200, rounding=ROUND_HALF_UP)
_PLAIN_SHAPE = re.compile(r'(?P<prefix>"*)(?:#,##)?0(?:\.(?P<decimals>0+))?(?P<suffix>"*)')
_MAX_FAST_VALUE = 1e11


def compile_numeric_format(tokens: list[str]) -> Callable[[float], str]:
    """The returned function takes a value that is not negative."""
    for index, token in enumerate(tokens):
        if token.upper() in ("E+", "E-"):
            return _ScientificFormat(tokens[:index], token, tokens[index + 1 :]).format_value
        if token == "/" and index and tokens[index - 1] in PLACEHOLDERS:
            return _FractionFormat(tokens[:index], tokens[index + 1 :]).format_value
    return _add_fast_path(tokens, _DecimalFormat(tokens).format_value)


def _add_fast_path(
    tokens: list[str], format_exactly: Callable[[float], str]
) -> Callable[[float], str]:
    """`format` is four times as fast for a code such as "#,##0.00", but it rounds ties to even."""
    shape = "".join(token[0] for token in tokens)
    match = _PLAIN_SHAPE.fullmatch(shape)
    if not match:
        return format_exactly
    prefix = join_literals(tokens[: match.end("prefix")])
    suffix = join_literals(tokens[match.start("suffix") :])
    decimal_count = len(match["decimals"] or "")
    specification = f"{',' if ',' in shape else ''}.{decimal_count}f"
    scale = 10**decimal_count

    def format_value(value: float) -> str:
        scaled_value = value * scale
        if scaled_value > _MAX_FAST_VALUE or 0.499 < scaled_value % 1 < 0.501:
            return format_exactly(value)
        return f"{prefix}{value:{specification}}{suffix}"

    return format_value


def join_literals(tokens: list[str]) -> str:
    return "".join(token.removeprefix('"') for token in tokens if token not in PLACEHOLDERS)


class _IntegerFormat:
    """Fills placeholders from the right, around literals such as those of "000-00-0000"."""

    def __init__(self, tokens: list[str]) -> None:
        placeholders = "".join(token for token in tokens if token in PLACEHOLDERS)
        self.placeholder_count = len(placeholders)
        self._min_digit_count = len(placeholders.lstrip("#?"))
        self._has_grouping = "," in tokens
        self._literals = [""]
        for token in tokens:
            if token in PLACEHOLDERS:
                self._literals.append("")
            elif token != ",":
                self._literals[-1] += token.removeprefix('"')
        self._has_inner_literals = any(self._literals[1:-1])

    def format_digits(self, digits: str) -> str:
        literals = self._literals
        digits = digits.lstrip("0").zfill(self._min_digit_count)
        if not self.placeholder_count:
            return literals[0] + digits
        if not self._has_inner_literals:
            if self._has_grouping and len(digits) > 3:
                digits = f"{int(digits):0{len(digits) + (len(digits) - 1) // 3},}"
            return literals[0] + digits + literals[-1]
        parts = []
        for literal in reversed(literals[2:]):
            parts.append(digits[-1:] + literal)
            digits = digits[:-1]
        return literals[0] + digits + literals[1] + "".join(reversed(parts))


class _DecimalFormat:
    def __init__(self, tokens: list[str]) -> None:
        # A percent sign multiplies by 100, and a comma after the last digit divides by 1000.
        self._exponent = 2 * tokens.count("%")
        point_index = tokens.index(".") if "." in tokens else len(tokens)
        integer_tokens = self._remove_scaling_commas(tokens[:point_index])
        decimal_tokens = self._remove_scaling_commas(tokens[point_index + 1 :])
        self.integer_format = _IntegerFormat(integer_tokens)
        placeholders = "".join(token for token in decimal_tokens if token in PLACEHOLDERS)
        self._quantum = Decimal(1).scaleb(-len(placeholders))
        self._min_decimal_count = len(placeholders.rstrip("#?"))
        self._suffix = join_literals(decimal_tokens)

    def _remove_scaling_commas(self, tokens: list[str]) -> list[str]:
        indexes = [index for index, token in enumerate(tokens) if token in PLACEHOLDERS]
        end = indexes[-1] + 1 if indexes else 0
        comma_count = len(list(takewhile(",".__eq__, tokens[end:])))
        self._exponent -= 3 * comma_count
        return tokens[:end] + tokens[end + comma_count :]

    def round_value(self, value: float) -> Decimal:
        # Excel keeps 15 digits, so 2.675 is a tie although its binary value is lower.
        number = Decimal(f"{value:.15g}")
        if self._exponent:
            number = number.scaleb(self._exponent)
        return _CONTEXT.quantize(number, self._quantum)

    def format_value(self, value: float) -> str:
        integer_digits, _, decimals = f"{self.round_value(value):f}".partition(".")
        decimals = decimals.rstrip("0").ljust(self._min_decimal_count, "0")
        point = "." if decimals else ""
        return self.integer_format.format_digits(integer_digits) + point + decimals + self._suffix


class _ScientificFormat:
    def __init__(self, mantissa_tokens: list[str], marker: str, exponent_tokens: list[str]) -> None:
        self._mantissa_format = _DecimalFormat(mantissa_tokens)
        self._exponent_format = _IntegerFormat(exponent_tokens)
        self._marker = marker

    def format_value(self, value: float) -> str:
        step = max(self._mantissa_format.integer_format.placeholder_count, 1)
        exponent = math.floor(math.log10(value) / step) * step if value else 0
        mantissa = float(Decimal(value).scaleb(-exponent))
        if self._mantissa_format.round_value(mantissa) >= 10**step:
            mantissa, exponent = mantissa / 10**step, exponent + step
        sign = "-" if exponent < 0 else self._marker[1].strip("-")
        exponent_text = self._exponent_format.format_digits(str(abs(exponent)))
        return self._mantissa_format.format_value(mantissa) + self._marker[0] + sign + exponent_text


class _FractionFormat:
    def __init__(self, leading_tokens: list[str], trailing_tokens: list[str]) -> None:
        numerator_tokens = list(takewhile(PLACEHOLDERS.__contains__, reversed(leading_tokens)))
        self._whole_format = _IntegerFormat(leading_tokens[: -len(numerator_tokens)])
        denominator_tokens = list(takewhile(_is_denominator_token, trailing_tokens))
        denominator = join_literals([token.replace("0", '"0') for token in denominator_tokens])
        self._fixed_denominator = int(denominator or 0)
        self._max_denominator = 10 ** max(len(denominator_tokens), 1) - 1
        self._suffix = join_literals(trailing_tokens[len(denominator_tokens) :])

    def format_value(self, value: float) -> str:
        denominator = self._fixed_denominator
        denominator = (
            denominator or Fraction(value).limit_denominator(self._max_denominator).denominator
        )
        numerator = round(Fraction(value) * denominator)
        whole = 0
        if self._whole_format.placeholder_count:
            whole, numerator = divmod(numerator, denominator)
        whole_text = self._whole_format.format_digits(str(whole))
        if not numerator:
            return (whole_text.rstrip() or "0") + self._suffix
        return f"{whole_text}{numerator}/{denominator}{self._suffix}"


def _is_denominator_token(token: str) -> bool:
    return token in PLACEHOLDERS or (len(token) == 1 and token in "123456789")
