"""Named text that every prompt of a workspace or a project holds. Each is a blob of its agent."""

import asyncio

from wakeline_infra.store.port import Store, Table
from wakeline_infra.trajectory.blobs import Blobs
from wakeline_infra.trajectory.log import MAIN, Log
from wakeline_schemas import limits, views
from wakeline_schemas.errors import Erased, NotFound, TooLarge
from wakeline_schemas.values import AgentKey


class Knowledge:
    def __init__(self, store: Store, blobs: Blobs) -> None:
        self._store = store
        self._blobs = blobs

    async def files(self, owner: AgentKey) -> dict[str, views.Knowledge]:
        """In order of their names."""
        # Writers that race can each take the last room.
        rows = await self._store.scan(Table.KNOWLEDGE, str(owner), "", 10 * limits.KNOWLEDGE_FILES)
        fields = ((name, *value.decode().split()) for name, value in rows)
        return {name: views.Knowledge(name, blob, int(size)) for name, blob, size in fields}

    async def texts(self, owner: AgentKey) -> dict[str, str]:
        files = await self.files(owner)
        found = await asyncio.gather(*(self._blobs.get(owner, f.blob) for f in files.values()))
        return {name: data.decode() for name, data in zip(files, found, strict=True) if data}

    async def get(self, owner: AgentKey, name: str) -> bytes:
        file = (await self.files(owner)).get(name)
        if file is None or (data := await self._blobs.get(owner, file.blob)) is None:
            raise _missing(name)
        return data

    async def put(self, owner: AgentKey, name: str, text: str) -> views.Knowledge:
        data = text.encode()
        others = [each.size for each in (await self.files(owner)).values() if each.name != name]
        if len(others) >= limits.KNOWLEDGE_FILES or sum(others, len(data)) > limits.KNOWLEDGE_BYTES:
            detail = (
                f"Knowledge is limited to {limits.KNOWLEDGE_FILES} files of "
                f"{limits.KNOWLEDGE_BYTES} bytes in all. The others have {sum(others)} bytes."
            )
            raise TooLarge("too_large", detail)
        blob = await self._blobs.put(owner, data)
        await self._store.put(Table.KNOWLEDGE, str(owner), name, f"{blob} {len(data)}".encode())
        if await Log(self._store, owner, MAIN).is_sealed():  # the erasure may have passed
            await self.erase(owner)
            raise Erased
        return views.Knowledge(name, blob, len(data))

    async def remove(self, owner: AgentKey, name: str) -> None:
        if name not in await self.files(owner):
            raise _missing(name)
        await self._store.delete(Table.KNOWLEDGE, str(owner), name)

    async def erase(self, owner: AgentKey) -> None:
        await self._store.drop(Table.KNOWLEDGE, str(owner))


def _missing(name: str) -> NotFound:
    return NotFound("knowledge_not_found", f"There is no knowledge file `{name[:200]}`.")
