"""The request and the result of one conversion."""

from pathlib import Path

from msgspec import Struct


class ConversionJob(Struct):
    # Contains the input file, and every file that the conversion writes.
    directory: str
    file_format: str
    timeout: float
    memory_limit: int

    @property
    def input_path(self) -> Path:
        return Path(self.directory, f"file.{self.file_format}")

    @property
    def memory_limit_message(self) -> str:
        return f"needed over conversion_memory = {self.memory_limit} bytes"


class ConversionResult(Struct):
    image: bytes = b""
    # Applies only if `image` is empty.
    error_message: str = "the converter returned no image"


class ConversionError(Exception):
    """Its message is shown to users, so it must not quote the file."""
