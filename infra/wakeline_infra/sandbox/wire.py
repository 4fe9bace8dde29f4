"""The port over HTTP. A call is `POST /v1/{method}`, with its arguments as a MessagePack array.

The answer has status 200 and begins with any number of zero bytes, by which the client tells a long
call from a dead service. An `Answer` follows. Closing the connection cancels the call.
"""

from collections.abc import Mapping
from typing import Any, Final, NamedTuple, get_type_hints

import msgspec

from wakeline_infra.config.secrets import read_secret
from wakeline_infra.sandbox.port import Sandboxes
from wakeline_schemas import errors
from wakeline_schemas.settings.sandbox import SandboxSettings

BEAT: Final = b"\0"
BEAT_S: Final = 5
REQUEST_BYTES: Final = 32 * 1024 * 1024

_TOKEN_CHARACTERS: Final = 32
_REFUSALS: Final = {kind.__name__: kind for kind in errors.Refused.__subclasses__()}


class Signature(NamedTuple):
    arguments: Any
    result: Any


def _signature(method: str) -> Signature:
    *arguments, result = get_type_hints(getattr(Sandboxes, method)).values()
    return Signature(tuple.__class_getitem__(tuple(arguments)), result)


METHODS: Final = {name: _signature(name) for name in vars(Sandboxes) if not name.startswith("_")}


class Failure(msgspec.Struct):
    kind: str
    code: str
    detail: str

    def error(self) -> errors.WakelineError:
        kind = _REFUSALS.get(self.kind)
        return kind(self.code, self.detail) if kind else errors.Unavailable(self.detail)


class Answer(msgspec.Struct):
    result: Any = None
    failure: Failure | None = None


def failure_of(error: errors.WakelineError) -> Failure:
    code = error.code if isinstance(error, errors.Refused) else "unavailable"
    return Failure(type(error).__name__, code, str(error))


def authorization(settings: SandboxSettings, environ: Mapping[str, str]) -> str:
    token = read_secret(settings.token_env, environ, "sandbox.token_env")
    if len(token) < _TOKEN_CHARACTERS or not token.isascii():
        raise errors.Misconfigured(
            f"sandbox.token_env: {settings.token_env} must hold {_TOKEN_CHARACTERS} or more ASCII "
            "characters. Make a credential with `openssl rand -hex 32`."
        )
    return f"Bearer {token}"
