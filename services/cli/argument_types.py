"""Parses the values of options. An invalid one raises ArgumentTypeError, which argparse prints."""

from argparse import ArgumentTypeError
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from ..common.system.data_directory import DataDirectory
from ..config.units import parse_duration

MAX_COUNT = 10**15
_MAX_HOST_LOAD = 256


def parse_path(text: str) -> Path:
    return Path(text).expanduser()


def parse_data_directory(text: str) -> DataDirectory:
    return DataDirectory(parse_path(text))


def parse_existing_file(text: str) -> Path:
    path = parse_path(text)
    if not path.exists():
        raise ArgumentTypeError(f"there is no file {text}")
    return path


def create_integer_parser(minimum: int, maximum: int = MAX_COUNT) -> Callable[[str], int]:
    def parse_integer(text: str) -> int:
        if not (text.isdecimal() and minimum <= int(text) <= maximum):
            raise ArgumentTypeError(f"{text!r} is not a whole number from {minimum} to {maximum:,}")
        return int(text)

    return parse_integer


def parse_positive_duration(text: str) -> float:
    try:
        seconds = parse_duration(text)
    except ValueError as error:
        raise ArgumentTypeError(str(error)) from None
    if not seconds:
        raise ArgumentTypeError(f"{text!r} must be more than 0")
    return seconds


def parse_host_load(text: str) -> float:
    with suppress(ValueError):
        if 0 < float(text) <= _MAX_HOST_LOAD:
            return float(text)
    raise ArgumentTypeError(f"{text!r} is not a number over 0 and up to {_MAX_HOST_LOAD}")


def parse_address(text: str) -> tuple[str, int]:
    host, _, port = text.rpartition(":")
    if not (port.isdecimal() and int(port) < 65536):
        raise ArgumentTypeError(f"{text!r} is not HOST:PORT")
    return host.strip("[]") or "127.0.0.1", int(port)


def parse_names(text: str) -> list[str]:
    return [name.strip().lower() for name in text.split(",")]
