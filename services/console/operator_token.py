"""The operator's token that a console generates when the environment sets none."""

import fcntl
import os
import re
import secrets
from pathlib import Path

from ..common.errors import CrawlsightError
from ..common.system.data_directory import DataDirectory

TOKEN_FILE_NAME = "operator-token"
_TOKEN_BYTES = 24
_TOKEN_FORMAT = re.compile(rb"[0-9a-f]{%d}" % (2 * _TOKEN_BYTES))
_OWNER_ONLY_MODE = 0o600


def load_or_generate_token(data_directory: DataDirectory) -> str:
    """Replaces a stored token that is malformed, or whose file other users can access."""
    data_directory.create_directory()
    path = data_directory.path / TOKEN_FILE_NAME
    try:
        with open(path, "a+b", opener=_open_private) as file:
            # Consoles that start concurrently on one data directory must agree on the token.
            fcntl.flock(file, fcntl.LOCK_EX)
            file.seek(0)
            stored_token = file.read().strip()
            is_private = os.fstat(file.fileno()).st_mode & 0o077 == 0
            if is_private and _TOKEN_FORMAT.fullmatch(stored_token):
                return stored_token.decode()
            token = secrets.token_hex(_TOKEN_BYTES)
            os.fchmod(file.fileno(), _OWNER_ONLY_MODE)
            file.truncate(0)
            file.write(f"{token}\n".encode())
            return token
    except OSError as error:
        raise CrawlsightError(
            f"Could not store the operator's token in {path}: {error.strerror}. "
            "Make the file writable, or set CRAWLSIGHT_OPERATOR_TOKEN."
        ) from None


def _open_private(path: str | Path, flags: int) -> int:
    return os.open(path, flags | os.O_NOFOLLOW, _OWNER_ONLY_MODE)
