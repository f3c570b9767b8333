"""The `crawlsight` program."""

import io
import os
import sys

from ..api import Client
from .arguments import parse_arguments
from .command_table import load_command
from .terminal import describe_exit, print_notice


def main() -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    try:
        # Bytes that this locale cannot decode would otherwise fail later, far from the cause.
        args = parse_arguments([word.encode(errors="replace").decode() for word in sys.argv[1:]])
        with Client(
            args.data.path, config=args.config, server=args.server, on_notice=print_notice
        ) as client:
            load_command(args.command)(args, client)
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader, such as `head`, has exited. This keeps the final flush from failing too.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except KeyboardInterrupt:
        return 1
    except Exception as error:
        sys.stdout.flush()
        message, exit_status = describe_exit(error)
        print_notice(f"crawlsight: {message}")
        return exit_status
    return 0
