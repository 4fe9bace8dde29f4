"""Write this version's fixtures, one for each store."""

import argparse
import asyncio
import re
import sys
import tempfile
from contextlib import ExitStack
from functools import partial
from importlib.metadata import version
from pathlib import Path

from local.bubblewrap import path_with_bubblewrap
from local.node import wakeline
from local.process import run
from local.servers import Cassandra, Kafka, running
from tests.contract.brokers import SHARDS
from tests.e2e.faults import quick
from tests.rig.config import merged
from tests.rig.deployment import Cluster, Embedded
from tests.rig.world import open_world
from tests.stored import answers, dumps, story
from tests.stored.fixture import Fixture, path_of
from wakeline_infra.trajectory.packing import unpack
from wakeline_schemas.avro.codec import COMMIT

# A commit's payload, in either kind of dump: a zstd frame, in hexadecimal.
_PAYLOAD = re.compile(r"""(?:X'|"0x)(28b52ffd[0-9a-f]+)""", re.IGNORECASE)


async def _write(kind: str, deploy) -> Fixture:
    config = story.CONFIG
    if kind == "cluster":
        config = merged(config, {"kafka": {"partitions": SHARDS}})
    async with open_world(deploy, config, quick(kind)) as world:
        said = await answers.record(world.api, await story.tell(world))
        await world.deployment.kill()
        world.end_test()
        deployment = world.deployment
        command = wakeline("keys", "create", "--tenant", "default", *deployment.options)
        key = re.search(r"^wk_\S+$", run("wakeline keys", command, env=deployment.env), re.M)[0]
        statements, files = dumps.dump(deployment), dumps.dump_repositories(deployment)
    fixture = Fixture(kind, config, statements, _event_types(statements), said, key, files)
    content = b"".join([fixture.encode(), *filter(None, files.values())])
    for place in (deployment.folder.parent, Path(__file__).parents[2], sys.base_prefix + "/lib"):
        assert str(place).encode() not in content, f"It would hold the path {place}."
    return fixture


def _event_types(statements: list[str]) -> list[str]:
    rows = [each for each in statements if re.match('INSERT INTO "?logs(?!.*/blob-)', each)]
    payloads = [bytes.fromhex(found) for row in rows for found in _PAYLOAD.findall(row)]
    commits = [COMMIT.decode(unpack(payload)) for payload in payloads]
    return sorted({type(event).__name__ for commit in commits for event in commit.events})


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tests.stored", description=__doc__)
    parser.add_argument(
        "--unreleased", action="store_true", help="replace those of a version not yet released"
    )
    parser.add_argument(
        "--running", action="store_true", help="use the servers of `python -m local servers`"
    )
    options = parser.parse_args()
    paths = {kind: path_of(version("wakeline"), kind) for kind in ("embedded", "cluster")}
    if not options.unreleased and any(path.exists() for path in paths.values()):
        sys.exit("This version has its fixtures. Raise the version, or pass --unreleased.")
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="wakeline-stored-")))
        kafka = Kafka(folder / "kafka", 9092 if options.running else None)
        cassandra = Cassandra(folder / "cassandra", 9042 if options.running else None)
        if not options.running:
            stack.enter_context(running(kafka, cassandra))
        env = {"PATH": path_with_bubblewrap()}
        cluster = partial(Cluster, kafka=kafka, cassandra=cassandra, apis=1, workers=1)
        for kind, deploy in (("embedded", Embedded), ("cluster", cluster)):
            (folder / kind).mkdir()
            asyncio.run(_write(kind, partial(deploy, folder / kind, env=env))).save(paths[kind])
            print(f"Wrote {paths[kind]}: {paths[kind].stat().st_size} bytes.")


main()
