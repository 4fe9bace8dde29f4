"""Content-addressed blobs, in chunks. Each belongs to the agent that wrote it."""

import asyncio
import hashlib
from typing import Final

from wakeline_infra.store.port import Store, Table
from wakeline_infra.trajectory.log import MAIN, Log
from wakeline_infra.trajectory.packing import pack, unpack
from wakeline_schemas.errors import Damaged, Erased
from wakeline_schemas.values import AgentKey

_CHUNK_BYTES: Final = 512 * 1024  # Cassandra is at ease with values under 1 MB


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
        digest = digest_of(data)
        await self._store.put(Table.BLOBS, str(owner), digest, b"")  # for an erasure to find it
        await self._refuse_if_erased(owner, digest)
        writing = asyncio.create_task(self._write(owner, digest, data))
        # After a cancel nobody takes its error, which asyncio would log as a crash.
        writing.add_done_callback(lambda done: done.cancelled() or done.exception())
        await asyncio.shield(writing)  # a cancel must not skip its check
        return digest

    async def _write(self, owner: AgentKey, digest: str, data: bytes) -> None:
        # The first chunk is written last, so a blob that can be found is whole.
        for start in reversed(range(0, len(data) + 1, _CHUNK_BYTES)):
            chunk = pack(data[start : start + _CHUNK_BYTES])
            await self._store.put(Table.BLOBS, f"{owner}/{digest}", f"{start:012d}", chunk)
        await self._refuse_if_erased(owner, digest)

    async def _refuse_if_erased(self, owner: AgentKey, digest: str) -> None:
        # An erasure seals the trajectory before it looks for blobs, so one of the two sees this.
        if await Log(self._store, owner, MAIN).is_sealed():
            await self._store.drop(Table.BLOBS, f"{owner}/{digest}")
            await self.erase(owner)
            raise Erased

    async def get(self, owner: AgentKey, digest: str) -> bytes | None:
        data, whole = bytearray(), False
        while not whole:
            chunk = await self._store.get(Table.BLOBS, f"{owner}/{digest}", f"{len(data):012d}")
            if chunk is None and not data:
                return None
            data += (piece := b"" if chunk is None else unpack(chunk))
            whole = len(piece) < _CHUNK_BYTES
        if digest_of(found := bytes(data)) != digest:
            raise Damaged(f"The blob {digest} of {owner} does not match its name.")
        return found

    async def erase(self, owner: AgentKey) -> None:
        after = ""
        while rows := await self._store.scan(Table.BLOBS, str(owner), after, 256):
            for after, _ in rows:
                await self._store.drop(Table.BLOBS, f"{owner}/{after}")
        await self._store.drop(Table.BLOBS, str(owner))
