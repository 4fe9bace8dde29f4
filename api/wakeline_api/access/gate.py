"""Every request passes here before a route sees it. Only paths under `/v1` have tenants' data."""

from typing import Final

from fastapi import FastAPI
from starlette.datastructures import QueryParams
from starlette.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp, Receive, Scope, Send

from wakeline_api.access.caller import Caller
from wakeline_api.access.credentials import Credentials
from wakeline_api.access.origins import as_browsers_send, is_loopback_header
from wakeline_api.access.rates import RateLimit
from wakeline_api.access.rights import right_to
from wakeline_api.access.screen import Screen
from wakeline_api.problems import problem_for
from wakeline_infra import metrics
from wakeline_infra.keys import tokens
from wakeline_infra.platform import Platform
from wakeline_schemas.errors import Forbidden, Invalid, Refused, WakelineError
from wakeline_schemas.values import ID_SHAPE, is_id

_PROBES: Final = frozenset({"/healthz", "/readyz"})
_Headers = dict[bytes, bytes]


def guard(app: FastAPI, platform: Platform) -> None:
    origins = frozenset(map(as_browsers_send, platform.settings.api.cors_origins))
    app.add_middleware(Gate, platform, origins)
    if origins:  # outside the gate, so that a page can read why it was refused
        app.add_middleware(
            CORSMiddleware,
            allow_origins=origins,
            allow_methods=["*"],
            allow_headers=["*"],
            expose_headers=["Retry-After", "WWW-Authenticate"],
        )


class Gate:
    def __init__(self, app: ASGIApp, platform: Platform, origins: frozenset[str]) -> None:
        settings = platform.settings.api
        self._app = app
        self._credentials = Credentials(platform)
        self._origins = origins
        self._key_rate = RateLimit(settings.rate_limit, "rate_limit")
        self._token_rate = RateLimit(settings.token_rate_limit, "token_rate_limit")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._app
        if scope["type"] == "http" and scope["path"] not in _PROBES:
            headers = dict(scope["headers"])
            secret, is_token = _presented(scope, headers)
            out = Screen(send, None) if is_token else send
            try:
                await self._require_known_source(headers, is_token)
                if scope["path"].startswith("/v1/"):
                    if is_token:
                        caller = await self._credentials.of_token(secret or "")
                    else:
                        caller = await self._credentials.of_key(secret)
                    if (token := caller.token) is not None:
                        self._token_rate.take(token.id)
                        right = right_to(caller, token, scope["method"], scope["path"])
                        out = Screen(send, right.view)
                    elif caller.key is not None:
                        self._key_rate.take(caller.key)
                    _choose_tenant(caller, headers.get(b"wakeline-tenant"))
                    scope["caller"] = caller
            except WakelineError as error:
                if isinstance(error, Refused):
                    metrics.REFUSED.labels(error.code).inc()
                app = problem_for(error)
            send = out
        await app(scope, receive, send)

    async def _require_known_source(self, headers: _Headers, is_token: bool) -> None:
        host, origin = headers.get(b"host", b""), headers.get(b"origin")
        if not is_loopback_header(host) and not await self._credentials.required():
            detail = "Until it has a key, this service answers only to loopback names."
            raise Forbidden("forbidden_host", detail)
        if origin is None or origin.partition(b"://")[2] == host:
            return
        if is_token:
            if self._origins.isdisjoint(["*", origin.decode("latin-1")]):
                raise Forbidden("forbidden_origin", "This origin is not in `api.cors_origins`.")
        elif not await self._credentials.required():
            detail = "A page from another origin needs a browser token."
            raise Forbidden("forbidden_origin", detail)


def _presented(scope: Scope, headers: _Headers) -> tuple[str | None, bool]:
    """A credential, and whether it is a token. URLs get logged, so no key is taken from one."""
    scheme, _, secret = headers.get(b"authorization", b"").decode("latin-1").partition(" ")
    if scheme.lower() == "bearer" and (secret := secret.strip()):
        return secret, secret.startswith(tokens.PREFIX)
    if b"token=" in (query := scope["query_string"]):
        return (token := QueryParams(query).get("token")), token is not None
    return None, False


def _choose_tenant(caller: Caller, header: bytes | None) -> None:
    if header is None or (tenant := header.decode("latin-1").strip()) == caller.tenant:
        return
    if caller.kind != "admin":
        raise Forbidden("forbidden_tenant", "Only an admin key may name another tenant.")
    if not is_id(tenant):
        raise Invalid("invalid_request", f"`Wakeline-Tenant` must be {ID_SHAPE}.")
    caller.tenant = tenant
