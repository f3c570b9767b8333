"""On PYTHONPATH, turns every process into a later release with one more migration.

With KILL_AFTER_ROWS in the environment, the process kills itself after converting that many rows.
"""

import json
import os
import signal
import sys
from itertools import count

from crawlsight.common.store import interface, migrations

_row_numbers = count(1)


def add_marker_field(row):
    if next(_row_numbers) > int(os.environ.get("KILL_AFTER_ROWS", sys.maxsize)):
        os.kill(os.getpid(), signal.SIGKILL)
    return json.dumps(json.loads(row) | {"is_migrated": True})


# Small pages, so that a kill falls between two saved steps.
interface.PAGE_ROWS = 4
migrations.MIGRATIONS.append(
    migrations.Migration(
        new_tables=[interface.Table.MARKS],
        row_converters=dict.fromkeys(
            [interface.Table.URLS, interface.Table.RULES], add_marker_field
        ),
    )
)
