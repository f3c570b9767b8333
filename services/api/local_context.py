"""The resources of a local Client: its data directory, its back end and the repair of reports."""

import threading
from collections.abc import Callable, Generator, Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING

from ..common.runtime.backend import Deployment
from ..common.store.interface import Store
from ..common.system.data_directory import DataDirectory
from ..launcher.notices import NoticeHandler
from ..launcher.report_repair import repair_on_damage, run_with_reports
from ..reporter.projection.integrity import detect_damage

if TYPE_CHECKING:
    from .shared_store import SharedStore


class LocalContext:
    """It loads and opens nothing before it is needed, and is safe to use from several threads."""

    def __init__(
        self,
        data_directory: DataDirectory,
        config_path: Path | None = None,
        on_notice: NoticeHandler = lambda _: None,
        *,
        console_deployment: Deployment | None = None,
    ) -> None:
        """A console passes console_deployment. Its process repairs the reports by itself."""
        self.data_directory = data_directory
        self.config_path = config_path
        self.on_notice = on_notice
        self.is_console = console_deployment is not None
        # A StoreReport and a live inspection are expensive, so only one of each runs at a time.
        self.store_report_lock = threading.Lock()
        self.inspection_lock = threading.Lock()
        self._deployment = console_deployment
        self._shared_store: SharedStore | None = None
        self._shared_store_lock = threading.Lock()

    def load_deployment(self) -> Deployment:
        """Reads only the file's connections, so invalid rules block no report and no `pause`."""
        if not self._deployment:
            from ..config.loader import load_configuration

            configuration = load_configuration(self.config_path, with_rules=False)
            self._deployment = Deployment(self.data_directory, configuration.connections)
        return self._deployment

    def borrow_store(self) -> AbstractContextManager[Store]:
        from .shared_store import SharedStore

        with self._shared_store_lock:
            self._shared_store = self._shared_store or SharedStore(self.load_deployment())
        return self._shared_store.borrow_store()

    def run_action[T](self, action: Callable[[], T], *, is_repeatable: bool = True) -> T:
        """Runs an action that uses the reports, and repairs them before and after as needed."""
        if self.is_console:
            with self._handle_damage():
                return action()
        return run_with_reports(
            action,
            self.data_directory,
            self.load_deployment,
            is_repeatable=is_repeatable,
            on_notice=self.on_notice,
        )

    def stream_items[T](self, create_generator: Callable[[], Generator[T]]) -> Generator[T]:
        """Like run_action. It can repeat the generator only until that has yielded an item."""

        def start_generator() -> tuple[Generator[T], T | None]:
            generator = create_generator()
            return generator, next(generator, None)

        generator, first_item = self.run_action(start_generator)
        try:
            if first_item is not None:
                yield first_item
                yield from self.guard_iterator(generator)
        finally:
            generator.close()

    def guard_iterator[T](self, iterator: Iterator[T]) -> Iterator[T]:
        """Handles damage that the iterator runs into. Its items are never None."""
        while True:
            # The yield is outside the block, where GeneratorExit is not mistaken for damage.
            with self._handle_damage():
                item = next(iterator, None)
            if item is None:
                return
            yield item

    def _handle_damage(self) -> AbstractContextManager[None]:
        if self.is_console:
            return detect_damage(self.data_directory.reports_directory)
        return repair_on_damage(self.data_directory, self.load_deployment, self.on_notice)

    def close(self) -> None:
        if self._shared_store:
            self._shared_store.close()
