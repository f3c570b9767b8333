"""Every stored field and event field reads back as the release wrote it."""

import msgspec
import pytest

from crawlsight.common.bus.codec import EVENT_TYPES, decode_event

from .comparison import assert_compatible, find_differences
from .stored_values import expand_value, read_store, read_table


def test_every_row_and_blob_keeps_its_values(any_cli, restore):
    deployment, recording = restore(any_cli, "synthetic")
    assert all(recording["values"].values()), "the release left a table empty"
    with deployment.open_backend() as backend:
        assert_compatible(recording["values"], expand_value(read_store(backend.store)))

        # On Cassandra, a claim replays the journal of a step that was interrupted.
        for partition in recording["replayed_marks"].values():
            backend.store.claim_partition(partition)
        expected_marks = recording["values"]["marks"] | recording["replayed_marks"]
        assert read_table(backend.store, "marks") == expected_marks


def test_every_event_keeps_its_values(release):
    events = release.read_json("interface")["events"]
    assert len(events) >= 15
    for name, samples in events.items():
        bodies = [bytes.fromhex(sample["body"]) for sample in samples]
        decoded = [expand_value(decode_event(body, (EVENT_TYPES[name],))) for body in bodies]
        assert_compatible({name: [sample["value"] for sample in samples]}, {name: decoded})


@pytest.mark.parametrize(
    ("fields", "is_compatible"),
    [
        ([("depth", int, 0), ("held", bool, False), ("added", str, "")], True),
        ([("depth", int, 0), ("is_held", bool, msgspec.field(default=False, name="held"))], True),
        ([("depth", int, 0), ("is_held", bool, False)], False),
        ([("depth", int, 0)], False),
        ([("depth", int, 1), ("held", bool, False)], False),
    ],
    ids=["added", "renamed_with_stored_name", "renamed", "removed", "changed_default"],
)
def test_the_comparison_detects_an_incompatible_struct(fields, is_compatible):
    decoded = msgspec.json.decode('{"held": true}', type=msgspec.defstruct("Row", fields))
    differences = list(find_differences({"depth": 0, "held": True}, expand_value(decoded)))
    assert (differences == []) == is_compatible
