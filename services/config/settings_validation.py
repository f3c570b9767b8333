"""Validates what types cannot express, and normalizes URLs and file names in place."""

import re
from collections import Counter
from ipaddress import ip_network
from pathlib import Path
from urllib.parse import urlsplit

from ..common.model.urls import FILE_SCHEME, WEB_SCHEMES, get_authority, has_scheme, parse_user_url
from ..common.policy.userinfo import contains_password
from ..common.settings.schema import (
    DEFAULT_COLLECTION,
    DEFAULT_CRAWLER,
    CrawlerSettings,
    Credential,
    Settings,
)
from .extraction_validation import validate_extraction_rules
from .header_validation import HEADER_NAME, validate_request_headers
from .time_validation import validate_time_settings

# By credential type. "password" and "token" each mean exactly one of NAME_env and NAME_file.
_REQUIRED_CREDENTIAL_FIELDS = {
    "basic": ["username", "password"],
    "digest": ["username", "password"],
    "ntlm": ["username", "password"],
    "form": ["username", "password", "login_url"],
    "bearer": ["token"],
    "header": ["header", "token"],
    "certificate": ["certificate_file"],
}
_SECOND_URL = re.compile(r"\s(https?://|www\.)")


def validate_start_url(text: str) -> str:
    """Returns `text` stripped but not normalized: without a scheme it means http or https."""
    text = text.strip()
    authority = text.split("//")[-1].partition("/")[0]
    if "@" in authority or contains_password(text):
        raise ValueError("a start URL may not hold a login; use a [[credentials]] entry")
    is_relative = text.removeprefix("//")[:1] in ("", "/", ".")
    url = "" if is_relative else parse_user_url(text) or ""
    if text.lower().startswith("file:"):
        if not url.startswith(FILE_SCHEME) or re.search("[?#]", text):
            raise ValueError(
                f"{text!r} is not a directory on this machine, such as file:///srv/share/. "
                "Mount a network share first, and write ? as %3F and # as %23"
            )
    elif not url.startswith(WEB_SCHEMES) or _SECOND_URL.search(text):
        raise ValueError(f"{text!r} is not a web address, such as https://example.com/docs/")
    return text


def validate_settings(settings: Settings, base_directory: Path) -> None:
    for name, crawler in settings.crawlers.items():
        try:
            validate_crawler(crawler, base_directory)
        except ValueError as error:
            key_prefix = "" if name == DEFAULT_CRAWLER else f"crawlers.{name}."
            raise ValueError(f"{key_prefix}{error}") from None
    for number, credential in enumerate(settings.credentials, start=1):
        try:
            _validate_credential(credential, base_directory)
        except ValueError as error:
            raise ValueError(f"credentials[{number}]: {error}") from None
    _validate_networks("feed_addresses", settings.feed_addresses)
    if DEFAULT_COLLECTION in settings.collections:
        raise ValueError(f"collections.{DEFAULT_COLLECTION}: it always contains every URL")
    settings.duplicate_hosts = _normalize_duplicate_hosts(settings.duplicate_hosts)


def validate_crawler(crawler: CrawlerSettings, base_directory: Path) -> None:
    try:
        crawler.start_urls = [
            validate_start_url(url) for url in crawler.start_urls if not url.startswith("#")
        ]
    except ValueError as error:
        raise ValueError(f"start_urls: {error}") from None
    user_agent = crawler.user_agent = crawler.user_agent.strip()
    if not (user_agent and user_agent.isascii() and user_agent.isprintable()):
        raise ValueError(f"user_agent: {user_agent[:100]!r} is not one line of plain ASCII text")
    validate_request_headers(crawler.request_headers)
    _validate_networks("allow_networks", crawler.allow_networks)
    _validate_proxy(crawler)
    crawler.ca_file = resolve_file_name(crawler.ca_file, base_directory)
    validate_time_settings(crawler)
    validate_extraction_rules(crawler.extraction)


def resolve_file_name(file_name: str, base_directory: Path) -> str:
    """An empty file_name stays empty. The file is not opened: it may be on another machine."""
    return file_name and str(base_directory / Path(file_name).expanduser())


def _validate_proxy(crawler: CrawlerSettings) -> None:
    """No message quotes crawler.proxy, which may contain a password."""
    if crawler.proxy:
        if "://" not in crawler.proxy:
            crawler.proxy = f"http://{crawler.proxy}"
        if urlsplit(crawler.proxy).password is not None:
            raise ValueError("proxy: leave the password out, and name it in proxy_password_env")
        if not (parse_user_url(crawler.proxy) or "").startswith(WEB_SCHEMES):
            raise ValueError("proxy: write it as http://host:port")
    if crawler.proxy_password_env and "@" not in crawler.proxy:
        raise ValueError("proxy_password_env: it needs a proxy written as http://user@host:port")


def _validate_networks(setting: str, networks: list[str]) -> None:
    for network in networks:
        try:
            ip_network(network, strict=False)
        except ValueError:
            raise ValueError(
                f"{setting}: {network!r} is not an IP network, such as '10.0.0.0/8'"
            ) from None


def _validate_credential(credential: Credential, base_directory: Path) -> None:
    for name in _REQUIRED_CREDENTIAL_FIELDS[credential.type]:
        keys = [f"{name}_env", f"{name}_file"] if name in ("password", "token") else [name]
        if sum(bool(getattr(credential, key)) for key in keys) != 1:
            requirement = f"either {' or '.join(keys)}" if len(keys) > 1 else name
            raise ValueError(f"type {credential.type!r} needs {requirement}")
    if credential.header and not HEADER_NAME.fullmatch(credential.header):
        raise ValueError(f"header: {credential.header!r} is not the name of a header")
    credential.url_prefix = _parse_absolute_url("url_prefix", credential.url_prefix)
    if credential.login_url:
        credential.login_url = _parse_absolute_url("login_url", credential.login_url)
    for key in ("password_file", "token_file", "certificate_file", "key_file"):
        setattr(credential, key, resolve_file_name(getattr(credential, key), base_directory))


def _parse_absolute_url(setting: str, text: str) -> str:
    """The scheme is never guessed, because it decides whether the secret is sent unencrypted."""
    url = parse_user_url(text) if has_scheme(text) else None
    if not url or not url.startswith(WEB_SCHEMES):
        raise ValueError(f"{setting}: write a whole URL, starting with https:// or http://")
    return url


def _normalize_duplicate_hosts(duplicate_hosts: dict[str, list[str]]) -> dict[str, list[str]]:
    normalized = {
        _parse_authority(host): [_parse_authority(alias) for alias in aliases]
        for host, aliases in duplicate_hosts.items()
    }
    alias_counts = Counter(alias for aliases in normalized.values() for alias in set(aliases))
    for alias, count in alias_counts.items():
        if alias in normalized or count > 1:
            raise ValueError(f"duplicate_hosts: {alias} may be listed only once")
    return normalized


def _parse_authority(text: str) -> str:
    url = parse_user_url(text) or ""
    if not url.startswith(WEB_SCHEMES) or not url.endswith(f"//{get_authority(url)}/"):
        raise ValueError(f"duplicate_hosts: {text!r} is not a host name")
    return get_authority(url)
