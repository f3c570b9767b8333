"""Runs OCR tasks on a thread, one at a time, so that the indexer's loop never waits for one.

It keeps nothing durable: the frontier sends a batch again until it has the batch's results.
"""

import signal
from concurrent.futures import Future, ThreadPoolExecutor, wait

import msgspec

from ...common.model.attempt import Rejection
from ...common.model.extraction import ExtractionBatch, ExtractionResultBatch, QueueRange
from ...common.store.interface import Store, Table
from ...common.system.child_process import ChildProcess
from ...extraction.ocr_support import is_ocr_installed
from ..blob_writer import BlobWriter
from ..document_parser import label_results
from ..ocr_texts import compute_ocr_key, load_ocr_texts, save_ocr_texts
from ..parse_result import ParseResult, create_error_result
from ..parsers.base import ParseRequest
from ..parsers.scanned_pages import OcrTexts
from ..stored_responses import StoredResponseExtractor

_KILL_INTERVAL_SECONDS = 0.05


class OcrWorker:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._executor = ThreadPoolExecutor(max_workers=1, thread_name_prefix="ocr")
        self._child = ChildProcess(f"{__package__}.recognizer")
        self._futures: dict[QueueRange, Future[list[ExtractionResultBatch]]] = {}

    def submit_batch(self, batch: ExtractionBatch) -> None:
        """Ignores a batch that is already waiting or running."""
        if batch.queue_range not in self._futures:
            self._futures[batch.queue_range] = self._executor.submit(self._run_batch, batch)

    def collect_results(self) -> list[ExtractionResultBatch]:
        """Returns the events of the finished batches, whose blobs are stored."""
        finished_ranges = [key for key, future in self._futures.items() if future.done()]
        return [event for key in finished_ranges for event in self._futures.pop(key).result()]

    def close(self) -> None:
        self._executor.shutdown(wait=False, cancel_futures=True)
        running_futures = [future for future in self._futures.values() if future.running()]
        # Repeated, because the thread may be about to start the child.
        while wait(running_futures, _KILL_INTERVAL_SECONDS).not_done:
            process = self._child.process
            if process:
                process.kill()
        self._child.close(kill=True)

    def _run_batch(self, batch: ExtractionBatch) -> list[ExtractionResultBatch]:
        blob_writer = BlobWriter(self._store)
        extractor = StoredResponseExtractor(self._store, blob_writer)
        events = extractor.extract_batch(batch, self._parse_with_ocr)
        blob_writer.flush_blobs()
        return events

    def _parse_with_ocr(self, request: ParseRequest, url: str) -> list[ParseResult]:
        if not is_ocr_installed():
            return _create_failure(request, "the indexer has no OCR installed")
        ocr_key = compute_ocr_key(url, request.body)
        stored_texts = load_ocr_texts(self._store, ocr_key) or {}
        pipe = self._child.get_connection()
        try:
            pipe.send_bytes(msgspec.msgpack.encode((request, stored_texts)))
            reply = pipe.recv_bytes()
        except EOFError, OSError:
            return _create_failure(request, _describe_exit(request, self._child.close()))
        results, texts = msgspec.msgpack.decode(reply, type=tuple[list[ParseResult], OcrTexts])
        if not self._store.read_rows(Table.URLS, [url]):
            # A purge does not wait for this thread, and would miss the blobs that it stores.
            return _create_failure(request, "the URL was purged")
        if not results[0].error:
            save_ocr_texts(self._store, ocr_key, url, texts)
        label_results(results, request, url, ocr_key=ocr_key, has_ocr_texts=True)
        return results


def _describe_exit(request: ParseRequest, exit_status: int) -> str:
    settings = request.settings
    if exit_status == -signal.SIGPROF:
        return f"a page took over conversion_timeout = {settings.conversion_timeout:g} s"
    return f"it crashed, or needed over conversion_memory = {settings.conversion_memory} bytes"


def _create_failure(request: ParseRequest, detail: str) -> list[ParseResult]:
    return [create_error_result(request, Rejection(reason="conversion_failed", detail=detail))]
