"""Packs the results for one ResponseBatch into ResultBatch events of a bounded size."""

from ..common.model.batching import batch_by_size
from ..common.model.events import FetchResult, Outlinks, ResponseBatch, ResultBatch
from ..common.model.value import encode_json


def create_result_events(
    response_batch: ResponseBatch, outputs: list[FetchResult | Outlinks]
) -> list[ResultBatch]:
    events = [
        _create_event(response_batch, batch) for batch in batch_by_size(outputs, _estimate_size)
    ]
    events = events or [_create_event(response_batch, [])]
    events[-1].is_last, events[-1].missed_deadline = (
        response_batch.is_last,
        response_batch.missed_deadline,
    )
    events[-1].address_wait = response_batch.address_wait
    return events


def _estimate_size(output: FetchResult | Outlinks) -> int:
    if isinstance(output, Outlinks):
        return len(output.page_url) + sum(map(len, output.urls))
    canonical = output.metadata.canonical if output.metadata else ""
    texts = output.url, output.container, output.robots_txt, output.attempt.redirect_to, canonical
    connector_size = len(encode_json(output.connector)) if output.connector else 0
    return 1000 + sum(map(len, texts)) + connector_size


def _create_event(
    response_batch: ResponseBatch, outputs: list[FetchResult | Outlinks]
) -> ResultBatch:
    return ResultBatch(
        context=response_batch.context,
        results=[output for output in outputs if isinstance(output, FetchResult)],
        outlinks=[output for output in outputs if isinstance(output, Outlinks)],
        network=response_batch.network,
    )
