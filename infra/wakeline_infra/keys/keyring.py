"""The stored keys. A row can check a key or a token, and cannot make one."""

import asyncio
import hashlib
import hmac
import re
import secrets
from typing import Final

import msgspec

from wakeline_infra.keys.tokens import verifier_of
from wakeline_infra.sources import Sources
from wakeline_infra.store.port import Store, Table
from wakeline_schemas.errors import NotFound

# A node trusts what it read for this long. Whoever takes access away waits it out, so that the
# change holds on every node when the command returns, and a request costs no read.
LEASE_S: Final = 1.0

_KEY: Final = re.compile(r"wk_([a-z2-7]{16})_[0-9a-f]{64}")
_PARTITION: Final = "keys"
# The mark's values: nodes that read it require keys, and then every node has read it.
_REQUIRED, _REQUIRED_EVERYWHERE = 1, 2


class Key(msgspec.Struct, frozen=True):
    id: str
    tenant: str | None  # an admin key has none
    name: str
    digest: bytes
    verifier: bytes  # of the tokens that it signs
    created_ms: int
    revoked_ms: int | None = None

    def matches(self, secret: str) -> bool:
        return hmac.compare_digest(self.digest, _digest(secret))


def id_in(secret: str) -> str | None:
    return found[1] if (found := _KEY.fullmatch(secret)) else None


class Keyring:
    def __init__(self, store: Store) -> None:
        self._store = store

    async def required(self) -> bool:
        """Whether a key has ever been created."""
        return await self._store.mark(_PARTITION) >= _REQUIRED

    async def create(self, tenant: str | None, name: str, sources: Sources) -> str:
        """Returns the key itself, which is stored nowhere."""
        if await self._store.mark(_PARTITION) < _REQUIRED_EVERYWHERE:
            await self._store.raise_mark(_PARTITION, _REQUIRED)
            await asyncio.sleep(LEASE_S)
            await self._store.raise_mark(_PARTITION, _REQUIRED_EVERYWHERE)
        id = sources.token()
        secret = f"wk_{id}_{secrets.token_hex(32)}"
        key = Key(id, tenant, name, _digest(secret), verifier_of(secret), sources.now_ms())
        await self._store.claim(Table.KEYS, _PARTITION, id, msgspec.json.encode(key))
        return secret

    async def revoke(self, id: str, sources: Sources) -> Key:
        if (key := await self.find(id)) is None:
            raise NotFound("key_not_found", "There is no such key. See `wakeline keys list`.")
        if key.revoked_ms is None:
            key = msgspec.structs.replace(key, revoked_ms=sources.now_ms())
            await self._store.replace(Table.KEYS, _PARTITION, id, msgspec.json.encode(key))
        await asyncio.sleep(LEASE_S)
        return key

    async def find(self, id: str) -> Key | None:
        value = await self._store.get(Table.KEYS, _PARTITION, id)
        return None if value is None else msgspec.json.decode(value, type=Key)

    async def all(self) -> list[Key]:
        """Oldest first."""
        keys: list[Key] = []
        after = ""
        while rows := await self._store.scan(Table.KEYS, _PARTITION, after, 1000):
            keys += [msgspec.json.decode(value, type=Key) for _, value in rows]
            after = rows[-1][0]
        return sorted(keys, key=lambda key: key.created_ms)

    async def stand_in(self) -> str:
        """Signs tokens until there is a key. It is worth nothing from then on."""
        value = await self._store.get(Table.KEYS, "stand-in", "") or await self._store.claim(
            Table.KEYS, "stand-in", "", secrets.token_hex(32).encode()
        )
        return value.decode()


def _digest(secret: str) -> bytes:
    # 256 random bits cannot be guessed, so a slow hash would add only cost.
    return hashlib.sha256(secret.encode()).digest()
