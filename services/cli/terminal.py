"""Terminal input and output. All text from crawled sites is sanitised here."""

import json
import re
import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TextIO

from msgspec import to_builtins

from ..common.errors import CrawlsightError, format_error_message

# Control characters, and the characters that reorder the surrounding text.
_UNSAFE_CHARACTERS = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")

# While standard error is a JSON log, the last of these receives the text that is printed to it.
_stderr_handlers: list[Callable[[str], None]] = []


def print_text(text: str = "", stream: TextIO | None = None) -> None:
    if _stderr_handlers and stream is sys.stderr:
        _stderr_handlers[-1](text)
    else:
        print(_UNSAFE_CHARACTERS.sub("\ufffd", text), file=stream or sys.stdout)


def print_markdown(markdown: str) -> None:
    """Unlike print_text it keeps tabs, which matter in a code block."""
    print("\t".join(_UNSAFE_CHARACTERS.sub("\ufffd", part) for part in markdown.split("\t")))


def print_notice(text: str) -> None:
    print_text(text, sys.stderr)


def print_rows[RowT](rows: Iterable[RowT], as_json: bool, format_row: Callable[[RowT], str]) -> int:
    """Prints each row as a line of JSON or as text, and returns the number of rows."""
    row_count = 0
    for row in rows:
        row_count += 1
        if as_json:
            print(json.dumps(to_builtins(row)))
        else:
            print_text(format_row(row))
    return row_count


def announce_console(url: str, sign_in_url: str | None, as_json: bool) -> None:
    """Flushes, because a script may wait for the line. sign_in_url holds a token: never log it."""
    lines = [f"The console is at {url} (Ctrl-C stops it)"]
    if sign_in_url:
        lines.append(f"Sign in as its operator at {sign_in_url}")
    print_rows([{"url": url, "sign_in_url": sign_in_url}], as_json, lambda _: "\n".join(lines))
    sys.stdout.flush()


def describe_exit(error: Exception) -> tuple[str, int]:
    """Returns the message and the exit status for an error that ends the program."""
    exit_status = error.exit_status if isinstance(error, CrawlsightError) else 1
    return format_error_message(error), exit_status


@contextmanager
def log_as_service(service: str) -> Iterator[None]:
    """Without a terminal, notices and the error that ends the process also become log lines."""
    import logging

    from ..common.system.logs import configure_logging

    configure_logging(service)
    if sys.stderr.isatty():
        yield
        return
    log = logging.getLogger(__name__)
    _stderr_handlers.append(log.warning)
    try:
        yield
    except Exception as error:
        message, exit_status = describe_exit(error)
        log.error("%s", message, extra={"event": "exit"})
        sys.exit(exit_status)
    finally:
        _stderr_handlers.pop()


def create_stop_event() -> threading.Event:
    """Returns an event that SIGINT and SIGTERM set."""
    stop_event = threading.Event()
    for signal_number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(signal_number, lambda *_: stop_event.set())
    return stop_event


def prompt_for_confirmation() -> bool:
    """Asks on the terminal. Returns False if standard input is not one."""
    if not (sys.stdin and sys.stdin.isatty()):
        return False
    print("Go ahead? [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")
