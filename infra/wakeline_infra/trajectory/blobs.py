"""Content-addressed blobs. Each belongs to the agent that wrote it, and is a log of chunks.

As a log it is erased as a trajectory is, so that no late write can leave its text behind:

1. A writer lists the blob under its owner, and then checks that the trajectory is not sealed.
2. An erasure seals the trajectory, and then seals and blanks every blob that is listed.
3. A chunk that comes after that finds its position taken.
"""

import hashlib
from typing import Final

from wakeline_infra.store.port import LogEntry, Store, Table
from wakeline_infra.trajectory.log import MAIN, Log
from wakeline_infra.trajectory.packing import pack, unpack
from wakeline_schemas.errors import Damaged, Erased
from wakeline_schemas.values import AgentKey

_CHUNK_BYTES: Final = 512 * 1024  # Cassandra is at ease with values under 1 MB
_PAGE_CHUNKS: Final = 8
_TOKEN: Final = "chunk"  # all writers of a blob write the same


def digest_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def operator_of(tenant: str) -> AgentKey:
    """The owner of what agent types share. No agent can have this id."""
    return AgentKey(tenant, "*")


class Blobs:
    def __init__(self, store: Store) -> None:
        self._store = store

    async def put(self, owner: AgentKey, data: bytes) -> str:
        """Raises `Erased`, and leaves nothing, if the owner's erasure may have passed already."""
        log = self._log(owner, digest := digest_of(data))
        await self._store.put(Table.BLOBS, str(owner), digest, b"")
        if await Log(self._store, owner, MAIN).is_sealed():
            await self.erase(owner)
            raise Erased
        # The last chunk is short, if need be empty, which is how a reader knows a whole blob.
        for seq, start in enumerate(range(0, len(data) + 1, _CHUNK_BYTES), 1):
            chunk = LogEntry(seq, 1, _TOKEN, pack(data[start : start + _CHUNK_BYTES]))
            if await self._store.append(log.name, chunk) != _TOKEN:
                raise Erased
        return digest

    async def get(self, owner: AgentKey, digest: str) -> bytes | None:
        name = self._log(owner, digest).name
        pieces: list[bytes] = []
        while not pieces or len(pieces[-1]) == _CHUNK_BYTES:
            chunks = await self._store.read(name, len(pieces) + 1, _PAGE_CHUNKS)
            if not chunks or not all(chunk.payload for chunk in chunks):
                return None
            pieces += (unpack(chunk.payload) for chunk in chunks)
        if digest_of(data := b"".join(pieces)) != digest:
            raise Damaged(f"The blob {digest} of {owner} does not match its name.")
        return data

    async def erase(self, owner: AgentKey) -> None:
        after = ""
        while rows := await self._store.scan(Table.BLOBS, str(owner), after, 256):
            for after, _ in rows:
                await (log := self._log(owner, after)).seal()
                async for _ in log.blank():
                    pass
        await self._store.drop(Table.BLOBS, str(owner))

    def _log(self, owner: AgentKey, digest: str) -> Log:
        return Log(self._store, owner, f"blob-{digest}")
