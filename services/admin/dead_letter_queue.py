"""Lists, replays and discards the events that no service could decode."""

from collections.abc import Iterator
from typing import NamedTuple

from xxhash import xxh3_128_digest

from ..common.bus.codec import EventDecodeError, decode_event
from ..common.bus.interface import Bus, Message
from ..common.bus.topics import Topic
from ..common.model.batching import batch_by_size
from ..common.model.events import DeadLetter
from ..reporter.reports.url_rows import format_rfc3339
from .result_types import DeadLetterDiscardResult, DeadLetterReplayResult, DeadLetterRow


class _QueueEntry(NamedTuple):
    offset: int
    encoded_letter: bytes
    letter: DeadLetter
    # Each consumer group of a topic reports the same event, and so does a replayed step.
    is_duplicate: bool


def list_dead_letters(bus: Bus) -> Iterator[DeadLetterRow]:
    """Yields the oldest first. Rows omit the body, which may be that of a secured page."""
    for entry in _scan_queue(bus):
        if entry.is_duplicate:
            continue
        letter = entry.letter
        yield DeadLetterRow(
            topic=letter.topic,
            partition=letter.partition,
            at=format_rfc3339(letter.at),
            size=max(letter.size, len(letter.body)),
            error=letter.error,
            replayable=_is_replayable(letter),
        )


def replay_dead_letters(bus: Bus) -> DeadLetterReplayResult:
    """Letters that arrive during the call are left for the next one, so none is replayed twice."""
    result = DeadLetterReplayResult(replayed=0, kept=0)
    last_offset = None
    for batch in batch_by_size(_scan_queue(bus), lambda entry: len(entry.encoded_letter)):
        messages = [_build_replay_message(entry) for entry in batch if not entry.is_duplicate]
        bus.publish_messages(messages)
        kept_count = sum(message.topic is Topic.DEAD_LETTERS for message in messages)
        result.kept += kept_count
        result.replayed += len(messages) - kept_count
        last_offset = batch[-1].offset
    # The deletion comes last, so that a crash replays some letters twice and loses none.
    if last_offset is not None:
        bus.delete_messages(Topic.DEAD_LETTERS, last_offset)
    return result


def discard_dead_letters(bus: Bus) -> DeadLetterDiscardResult:
    letter_count = 0
    last_offset = None
    for entry in _scan_queue(bus):
        if not entry.is_duplicate:
            letter_count += 1
        last_offset = entry.offset
    if last_offset is not None:
        bus.delete_messages(Topic.DEAD_LETTERS, last_offset)
    return DeadLetterDiscardResult(discarded=letter_count)


def _scan_queue(bus: Bus) -> Iterator[_QueueEntry]:
    seen_keys: set[tuple[str, int, bytes]] = set()
    for offset, encoded_letter in bus.scan_messages(Topic.DEAD_LETTERS):
        try:
            letter = decode_event(encoded_letter, (DeadLetter,))
        except EventDecodeError as error:
            letter = DeadLetter(topic=Topic.DEAD_LETTERS, error=str(error), body=encoded_letter)
        assert isinstance(letter, DeadLetter)
        event_key = (letter.topic, letter.partition, xxh3_128_digest(letter.body))
        yield _QueueEntry(offset, encoded_letter, letter, is_duplicate=event_key in seen_keys)
        seen_keys.add(event_key)


def _is_replayable(letter: DeadLetter) -> bool:
    is_truncated = len(letter.body) < letter.size
    return not is_truncated and letter.topic in set(Topic) - {Topic.DEAD_LETTERS}


def _build_replay_message(entry: _QueueEntry) -> Message:
    """A log is truncated only from its start, so a letter that must stay is appended again."""
    letter = entry.letter
    if not _is_replayable(letter):
        return Message(Topic.DEAD_LETTERS, 0, entry.encoded_letter)
    return Message(Topic(letter.topic), letter.partition, letter.body)
