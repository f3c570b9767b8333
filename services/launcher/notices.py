"""How the launcher tells the user about a delay, without depending on a user interface."""

from collections.abc import Callable

# Receives one line of text. The CLI passes a function that prints it to standard error.
NoticeHandler = Callable[[str], None]
