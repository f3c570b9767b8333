"""Reads secrets from the variables and files that the settings name. No error quotes a secret."""

from urllib.parse import quote

from ...common.errors import UsageError
from ...common.settings.schema import CrawlerSettings, Credential, Settings
from ...common.system.secrets import MissingSecretError, read_secret
from ..errors import FetchError


def read_credential_secret(credential: Credential) -> str:
    if credential.type == "certificate":
        return ""
    variable = credential.password_env or credential.token_env
    return _read_required_secret(variable, credential.password_file or credential.token_file)


def build_proxy_url(settings: CrawlerSettings) -> str:
    if not settings.proxy_password_env:
        return settings.proxy
    password = quote(_read_required_secret(settings.proxy_password_env, ""), safe="")
    user, _, address = settings.proxy.rpartition("@")
    return f"{user}:{password}@{address}"


def check_secrets(settings: Settings) -> None:
    """Lets a local crawl report a missing secret before it starts."""
    try:
        for credential in settings.credentials:
            read_credential_secret(credential)
        for crawler in settings.crawlers.values():
            build_proxy_url(crawler)
    except FetchError as error:
        raise UsageError(f"A login cannot be used: {error.detail}") from None


def _read_required_secret(variable: str, file: str) -> str:
    try:
        return read_secret(variable, file)
    except MissingSecretError as error:
        raise FetchError("auth_required", str(error)) from None
