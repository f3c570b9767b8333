"""Reads a secret from the environment or a file. No error message contains the secret."""

import os
from pathlib import Path


class MissingSecretError(Exception):
    pass


class Secret(str):
    """A string with a redacted repr, because libraries write their options to the debug log."""

    def __repr__(self) -> str:
        return "<secret>"


def read_secret(variable: str, file: str) -> Secret:
    """Reads the environment variable `variable`, or `file` if `variable` is empty."""
    source = f"the environment variable {variable}" if variable else f"the file {file}"
    try:
        text = os.environ.get(variable, "") if variable else Path(file).read_text("utf-8-sig")
    except OSError as error:
        raise MissingSecretError(f"{source} cannot be read: {error.strerror}") from None
    except UnicodeError:
        raise MissingSecretError(f"{source} is not UTF-8 text") from None
    secret = text.strip("\r\n")
    if not secret:
        raise MissingSecretError(f"{source} is not set, or is empty")
    if not secret.isprintable():
        raise MissingSecretError(f"{source} holds more than one line of text")
    return Secret(secret)
