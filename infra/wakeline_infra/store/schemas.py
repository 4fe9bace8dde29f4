"""Writers' schemas, kept beside the data, so that an older node can read a newer one's values."""

import json
from typing import Final

from wakeline_infra.store.port import Store, Table
from wakeline_schemas.avro.codec import CODECS, Codec, T, UnknownSchema

_MOST_VERSIONS: Final = 1000


async def publish_schemas(store: Store) -> None:
    for codec in CODECS:
        header, value = codec.newest[0], json.dumps(codec.versions()[-1]).encode()
        await store.put(Table.META, f"schemas/{codec.name}", header.hex(), value)


async def decode(store: Store, codec: Codec[T], data: bytes) -> T:
    try:
        return codec.decode(data)
    except UnknownSchema:
        for _, value in await store.scan(Table.META, f"schemas/{codec.name}", "", _MOST_VERSIONS):
            codec.learn(json.loads(value))
        return codec.decode(data)
