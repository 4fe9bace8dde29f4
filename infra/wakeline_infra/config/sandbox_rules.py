"""The rules of `[sandbox]` and `[templates.NAME]`."""

from urllib.parse import urlsplit

from wakeline_infra.config.mistake import Key, Mistake
from wakeline_schemas.settings import Settings
from wakeline_schemas.settings.sandbox import SandboxSettings


def is_server(sandbox: SandboxSettings) -> bool:
    return "://" in (sandbox.repositories or "")


def check_sandbox(settings: Settings) -> None:
    """For a node that has Chats on."""
    if settings.kafka is not None and settings.sandbox.url is None:
        reason = "In a cluster, Chats needs the URL of a `wakeline sandbox` service."
        raise Mistake(("sandbox", "url"), reason)
    _check_values(settings)


def check_sandbox_service(settings: Settings) -> None:
    if settings.sandbox.repositories is None:
        raise Mistake(
            ("sandbox", "repositories"),
            "Name where projects are kept: a durable folder, or a git server's URL with "
            "{repository} in it.",
        )
    _check_values(settings)


def _check_values(settings: Settings) -> None:
    sandbox = settings.sandbox
    for name in ("token_env", "git_credentials_env"):
        variable = getattr(sandbox, name)
        if variable is not None and not (variable.isascii() and variable.isidentifier()):
            reason = "Expected the name of an environment variable, not its value."
            raise Mistake(("sandbox", name), reason)
    if sandbox.url is not None:
        _check_url(sandbox.url, ("sandbox", "url"), "token_env")
    if sandbox.repositories is not None:
        _check_repositories(sandbox.repositories, is_server(sandbox))
    if sandbox.git_credentials_env and not is_server(sandbox):
        reason = "This has no effect unless repositories is a git server's URL."
        raise Mistake(("sandbox", "git_credentials_env"), reason)
    for folder in sandbox.toolchains:
        _check_text(folder, ("sandbox", "toolchains"))
        if not folder.startswith("/") or not folder.strip("/.") or ":" in folder:
            reason = "Expected absolute paths of folders, other than /, with no colon."
            raise Mistake(("sandbox", "toolchains"), reason)
    for name, template in settings.templates.items():
        _check_text(template.folder, ("templates", name, "folder"))
        if template.build is not None:
            _check_text(template.build, ("templates", name, "build"))
        if any({"", ".", ".."} & set(path.split("/")) for path in template.context):
            reason = "Expected paths from the project's root, such as docs/style.md."
            raise Mistake(("templates", name, "context"), reason)


def _check_repositories(place: str, is_url: bool) -> None:
    key = ("sandbox", "repositories")
    _check_text(place, key)
    if is_url:
        _check_url(place, key, "git_credentials_env")
    if is_url != ("{repository}" in place) or place.startswith("git@"):
        raise Mistake(key, "Expected a folder, or an http(s) URL with {repository} in it.")


def _check_url(url: str, key: Key, credentials: str) -> None:
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        usable = False
    if not usable:
        raise Mistake(key, "Expected an http or https URL with a valid host and port.")
    if "@" in parts.netloc or parts.query:
        raise Mistake(key, f"The URL may have no user or query. Credentials go in {credentials}.")


def _check_text(text: str, key: Key) -> None:
    if not text.strip() or "\0" in text:
        raise Mistake(key, "This cannot be empty, or hold a NUL.")
