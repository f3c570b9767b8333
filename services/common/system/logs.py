"""A long-running process's log on standard error: text for a terminal, JSON for a collector."""

import json
import logging
import sys
from datetime import UTC, datetime

from ..errors import format_internal_error

# Any other attribute of a log record came from `extra`. uvicorn adds `color_message`.
_STANDARD_ATTRIBUTES = {*vars(logging.makeLogRecord({})), "message", "asctime", "color_message"}


class JsonLinesFormatter(logging.Formatter):
    def __init__(self, service: str) -> None:
        super().__init__()
        self._service = service

    def format(self, record: logging.LogRecord) -> str:
        timestamp = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        entry = {
            "time": timestamp.replace("+00:00", "Z"),
            "level": record.levelname.lower(),
            "service": self._service,
            "message": record.getMessage(),
            "pid": record.process,
        }
        entry |= {
            name: value for name, value in vars(record).items() if name not in _STANDARD_ATTRIBUTES
        }
        error = record.exc_info[1] if record.exc_info else None
        if isinstance(error, Exception):
            entry["error"] = format_internal_error(error) if error.__traceback__ else repr(error)
        return json.dumps(entry, default=str)


def configure_logging(service: str) -> None:
    """Logs Crawlsight's records from INFO up, and libraries' records from ERROR up."""
    handler = logging.StreamHandler()
    text_formatter = logging.Formatter(f"%(asctime)s %(levelname)s {service}: %(message)s")
    handler.setFormatter(text_formatter if sys.stderr.isatty() else JsonLinesFormatter(service))
    logging.basicConfig(handlers=[handler], level=logging.ERROR, force=True)
    logging.getLogger("crawlsight").setLevel(logging.INFO)
    logging.getLogger("py.warnings").setLevel(logging.WARNING)
    logging.captureWarnings(True)
