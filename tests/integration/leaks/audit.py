"""Collects the output of each interface, and searches it for markers and secrets."""

import gzip
import io
import zipfile
from collections.abc import Generator

import msgspec

from crawlsight.api.errors import CrawlsightError
from crawlsight.api.registry import REPORTS
from crawlsight.api.types import ExportFile
from tests.integration.leaks import interfaces
from tests.integration.leaks.secret_pages import (
    KINDS,
    MARKER_PATTERN,
    PASSWORD,
    PUBLIC_MARKER,
    URL_TOKEN,
)

CONTENT_METHODS = ("get_cached_page", "get_preview", "get_document")


def unpack_content(content):
    if content.startswith(b"\x1f\x8b"):
        return gzip.decompress(content)
    if content.startswith(b"PK"):
        archive = zipfile.ZipFile(io.BytesIO(content))
        return b"".join(unpack_content(archive.read(name)) for name in archive.namelist())
    return content


def encode_result(result):
    if isinstance(result, ExportFile):
        return result.name.encode() + b"".join(result.content)
    if isinstance(result, Generator):
        return b"\n".join(map(encode_result, result))
    return result if isinstance(result, bytes) else msgspec.json.encode(result)


class LeakAudit:
    """Collects outputs, so that one failure names every leak."""

    def __init__(self, cli, scenario):
        self.cli, self.scenario = cli, scenario
        self.leaks, self.sources_with_public_text = [], set()
        self.urls = {name: kind.create_page(scenario, kind.marker) for name, kind in KINDS.items()}

    def check_output(self, source, output, *, is_operator=True, allowed_markers=()):
        content = unpack_content(output.encode() if isinstance(output, str) else output).lower()
        found = {marker.decode() for marker in MARKER_PATTERN.findall(content)}
        secrets = [PASSWORD] if is_operator else [PASSWORD, URL_TOKEN]
        found.update(secret for secret in secrets if secret.encode() in content)
        self.leaks += [f"{source}: {word}" for word in sorted(found - set(allowed_markers))]
        if PUBLIC_MARKER.encode() in content:
            self.sources_with_public_text.add(source.split()[0])

    def run_command(self, *arguments):
        process = self.cli.run_command(*arguments)
        self.check_output(" ".join(arguments), process.stdout + process.stderr)

    def expand_value(self, value, url=""):
        if not isinstance(value, str):
            return value
        origins = {"site": self.scenario.site.origin, "other_site": self.scenario.other_site.origin}
        return value.format(each_url=url, one_url=self.urls["connector_page"], **origins)

    def check_commands(self):
        for command, argument_lists in interfaces.COMMANDS.items():
            for arguments in argument_lists:
                self.run_command(command, *map(self.expand_value, arguments))
        for path in (self.cli.working_directory / "output").rglob("*.*"):
            self.check_output(f"file {path.name}", path.read_bytes())

    def check_routes(self, console):
        """As an operator, and then without a token."""
        for (method, path), parameter_sets in interfaces.ROUTES.items():
            for parameters in parameter_sets:
                is_per_url = interfaces.EACH_URL in parameters.values()
                for url in self.urls.values() if is_per_url else [""]:
                    values = {
                        key: self.expand_value(value, url) for key, value in parameters.items()
                    }
                    for is_operator in True, False:
                        self._check_request(console, method, path, values, is_operator, url)

    def check_client(self, label, client, *, is_operator):
        calls = [
            (method, arguments, keywords)
            for method, method_calls in interfaces.CLIENT_CALLS.items()
            for arguments, keywords in method_calls
        ]
        calls += [
            ("stream_export", ["csv", name], interfaces.REPORT_PARAMETERS.get(name, {}))
            for name in REPORTS.list_names()
        ]
        for method, arguments, keywords in calls:
            keywords = {name: self.expand_value(value) for name, value in keywords.items()}
            for url in self.urls.values() if interfaces.EACH_URL in arguments else [""]:
                values = [self.expand_value(value, url) for value in arguments]
                source = f"{label}.{method} {values} {keywords}"
                try:
                    output = encode_result(getattr(client, method)(*values, **keywords))
                except CrawlsightError as error:
                    is_secret_content = url and method in CONTENT_METHODS
                    is_local_only = method == "list_dead_letters" and label != "local"
                    assert is_secret_content or is_local_only or not is_operator, (source, error)
                    output = str(error)
                self.check_output(source, output, is_operator=is_operator or URL_TOKEN in url)

    def _check_request(self, console, method, path, values, is_operator, secret_url):
        path = path.format(**values)
        fields = {key: value for key, value in values.items() if key != "kind"}
        headers = {} if is_operator else {"Authorization": None}
        # A lookup by a secret URL may repeat that URL.
        may_show_url = is_operator or URL_TOKEN in secret_url
        for output_format in ("json", "html", "jsonl") if method == "GET" else ("json",):
            parameters = {"format": output_format, **(fields if method == "GET" else {})}
            body = fields if method == "POST" else None
            response = console.request(method, path, params=parameters, data=body, headers=headers)
            source = f"{path} {method} {values} {output_format} operator={is_operator}"
            output = unpack_content(response.content) + str(response.headers).encode()
            self.check_output(source, output, is_operator=may_show_url)
            if secret_url and path in ("/cached", "/preview", "/document"):
                assert response.status_code == 404, source
            elif is_operator and (method, path) not in interfaces.REFUSED_ROUTES:
                # 409 is a change that waits for confirmation, and shows its cost.
                assert response.status_code in (200, 409), (source, response.text)
