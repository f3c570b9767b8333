"""Passes a task to the handler of its URL's scheme, and records the attempt."""

import time

from ..common.model.attempt import Attempt
from ..common.model.events import FetchResponse, FetchTask
from ..common.policy.crawl_policy import CrawlPolicy
from .errors import FetchError
from .handlers import FetchHandler, load_handler_classes
from .transport.context import FetchContext
from .transport.errors import ResourcesExhaustedError
from .transport.file_limit import can_open_file, is_caused_by_exhaustion


class TaskFetcher:
    """Holds the handlers for one version of the rules. A fetcher's threads share it."""

    def __init__(self, policy: CrawlPolicy) -> None:
        self._policy = policy
        handler_classes = load_handler_classes()
        # Schemes with the same handler class share an instance, and so its login sessions.
        instances = {
            handler_class: handler_class(policy) for handler_class in set(handler_classes.values())
        }
        self._handlers = {
            scheme: instances[handler_class] for scheme, handler_class in handler_classes.items()
        }

    def fetch_task(self, context: FetchContext, task: FetchTask) -> FetchResponse:
        """Raises FetchCancelledError or AddressBusyError if `task` has no outcome."""
        settings = self._policy.get_crawler(task.crawler).settings
        response = self._create_response(task)
        attempt = response.attempt
        context.address_policy.allow_networks = settings.allow_networks
        started_at = time.monotonic()
        try:
            self._get_handler(task.url).fetch_url(task, context, response)
        except FetchError as error:
            if _is_resource_exhaustion(error):
                raise ResourcesExhaustedError from None
            attempt.reason, attempt.detail = error.reason, error.detail
            attempt.http_status, attempt.cause = error.http_status, error.cause
            response.headers = error.headers
            if error.reason == "timeout":
                attempt.detail += f" after timeout = {settings.timeout:g} s"
        download_seconds = time.monotonic() - started_at - context.excluded_seconds
        attempt.download_ms = round(download_seconds * 1000)
        return response

    def _get_handler(self, url: str) -> FetchHandler:
        scheme = url.partition(":")[0]
        handler = self._handlers.get(scheme)
        if handler is None:
            raise FetchError("out_of_scope", f"no fetch handler for the scheme {scheme[:20]!r}")
        return handler

    def _create_response(self, task: FetchTask) -> FetchResponse:
        policy = self._policy
        credential = policy.find_credential(task.url) if policy.settings.credentials else None
        return FetchResponse(
            url=task.url,
            purpose=task.purpose,
            crawler=task.crawler,
            depth=task.depth,
            attempt=Attempt(at=time.time(), auth_method=credential.type if credential else ""),
            body=b"",
            document_key=task.document_key,
            is_record_secured=task.is_record_secured,
            outdated_document=task.outdated_document,
            secured=policy.is_secured(task.url),
        )


def _is_resource_exhaustion(error: FetchError) -> bool:
    may_hide_exhaustion = error.reason in ("dns", "tls")
    return is_caused_by_exhaustion(error) or (may_hide_exhaustion and not can_open_file())
