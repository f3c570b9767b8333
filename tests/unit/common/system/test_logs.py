import logging
import sys

from crawlsight.common.system.logs import configure_logging


def test_a_terminal_gets_text_instead_of_json(capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setattr(logging, "captureWarnings", lambda _: None)
    monkeypatch.setattr(logging.root, "handlers", [])
    levels = {logger: logger.level for logger in (logging.root, logging.getLogger("crawlsight"))}
    configure_logging("fetcher")
    logging.getLogger("crawlsight.loop").info("Ready", extra={"event": "ready"})
    for logger, level in levels.items():
        logger.setLevel(level)
    assert capsys.readouterr().err.endswith(" INFO fetcher: Ready\n")
