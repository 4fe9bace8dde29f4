"""From a key or a token to its caller, for as long as it holds."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Final

from wakeline_api.access.caller import Caller
from wakeline_infra.keys import tokens
from wakeline_infra.keys.keyring import LEASE_S, Keyring, id_in
from wakeline_infra.keys.leases import Leases
from wakeline_infra.platform import Platform
from wakeline_infra.recent import Recent
from wakeline_schemas.errors import Unauthenticated, Unavailable
from wakeline_schemas.values import DEFAULT_TENANT

_VERIFIED_TOKENS: Final = 10_000


class Credentials:
    def __init__(self, platform: Platform) -> None:
        self._sources = platform.sources
        self._keyring = keyring = Keyring(platform.store)
        self._keys = Leases(keyring.find)
        self._requirement = Leases(lambda _: keyring.required())
        self._required = False
        self._verified: Recent[str, tokens.Claims] = Recent(_VERIFIED_TOKENS)
        self._lasting: dict[Callable[[], None], Caller] = {}
        self._sweeper: asyncio.Task[None] | None = None

    async def required(self) -> bool:
        if not self._required and await self._requirement.get(""):
            self._required = True  # for ever
        return self._required

    async def of_key(self, secret: str | None) -> Caller:
        if not await self.required():
            if secret is not None and id_in(secret):  # or all tenants would share `default`
                raise Unauthenticated(
                    "This service has no keys, so that one is another's. Send none, or create one "
                    "with this service's --config and --data."
                )
            return Caller(self, "open", DEFAULT_TENANT, None)
        if secret is None:
            raise Unauthenticated("Send a key, as `Authorization: Bearer KEY`.")
        key = None if (id := id_in(secret)) is None else await self._keys.get(id)
        if key is None or not key.matches(secret):
            raise Unauthenticated("This is not a key of this service.")
        if key.revoked_ms is not None:
            raise Unauthenticated("This key was revoked.")
        if key.tenant is None:
            return Caller(self, "admin", DEFAULT_TENANT, key.id, secret)
        return Caller(self, "key", key.tenant, key.id, secret)

    async def of_token(self, token: str) -> Caller:
        claims = self._verified.get(token) or await self._verify(token)
        if self._has_expired(claims):
            raise Unauthenticated("This token has expired.")
        if not await self._holds(claims.key):
            raise Unauthenticated("The access that this token was made with has ended.")
        return Caller(self, "token", claims.tenant, claims.key, token=claims)

    async def sign(self, caller: Caller, claims: tokens.Claims) -> str:
        return tokens.sign(caller.secret or await self._keyring.stand_in(), claims)

    @contextmanager
    def ending(self, caller: Caller, end: Callable[[], None]) -> Iterator[None]:
        self._lasting[end] = caller
        if self._sweeper is None or self._sweeper.done():
            self._sweeper = asyncio.create_task(self._sweep())
        try:
            yield
        finally:
            del self._lasting[end]

    async def _verify(self, token: str) -> tokens.Claims:
        if (found := tokens.parse(token)) is not None:
            if (id := found.claims.key) is None:
                signer = None if await self.required() else await self._keyring.stand_in()
                valid = signer is not None and found.is_signed_for(tokens.verifier_of(signer))
            else:
                # Whoever has a key can sign any claims, so they count only for that key's tenant.
                key = await self._keys.get(id)
                valid = (
                    key is not None
                    and key.tenant in (None, found.claims.tenant)
                    and found.is_signed_for(key.verifier)
                )
            if valid:
                self._verified.put(token, found.claims)
                return found.claims
        raise Unauthenticated("This is not a browser token of this service.")

    def _has_expired(self, claims: tokens.Claims) -> bool:
        return claims.expires_ms <= self._sources.now_ms()

    async def _holds(self, id: str | None) -> bool:
        if id is None:
            return not await self.required()
        return (key := await self._keys.get(id)) is not None and key.revoked_ms is None

    async def _sweep(self) -> None:
        async def has_ended(id: str | None) -> bool:
            # A browser gives up on a stream that is refused, so an outage must not end them all.
            with suppress(Unavailable):
                return not await self._holds(id)
            return False

        while self._lasting:
            await asyncio.sleep(LEASE_S)
            ids = list({caller.key for caller in self._lasting.values()})
            ended = dict(zip(ids, await asyncio.gather(*map(has_ended, ids)), strict=True))
            for end in [
                end
                for end, caller in self._lasting.items()
                if ended.get(caller.key) or (caller.token and self._has_expired(caller.token))
            ]:
                end()
