"""`wakeline keys`. It writes to the store itself, whether or not a service is running."""

import asyncio
import os
from argparse import Namespace
from pathlib import Path
from typing import Final

from wakeline.commands.terminal import excerpt, report, safe
from wakeline_infra.backends import DATABASE, open_store
from wakeline_infra.config import load_config
from wakeline_infra.keys.keyring import Key, Keyring, id_in
from wakeline_infra.patience import Patience
from wakeline_infra.sources import Sources
from wakeline_infra.store.patient import PatientStore
from wakeline_schemas.errors import Invalid, Misconfigured
from wakeline_schemas.settings import Settings
from wakeline_schemas.text import clean
from wakeline_schemas.values import ID_SHAPE, is_id, moment

_PATIENCE_S: Final = 10.0
_NAME_CHARACTERS: Final = 256


def run(arguments: Namespace) -> int:
    if arguments.action == "create":
        if arguments.tenant is not None and not is_id(arguments.tenant):
            raise Invalid("invalid_request", f"--tenant must be {ID_SHAPE}.")
        if len(arguments.name) > _NAME_CHARACTERS:
            raise Invalid("invalid_request", f"--name is over {_NAME_CHARACTERS} characters.")
    asyncio.run(_run(arguments, load_config(arguments.config, os.environ).settings))
    return 0


async def _run(arguments: Namespace, settings: Settings) -> None:
    data: Path = arguments.data
    if migrate := settings.cassandra is None and arguments.action == "create":
        _make_folder(data)
    async with open_store(settings, data, os.environ, migrate=migrate) as (store, _):
        keyring = Keyring(PatientStore(store, Patience(_PATIENCE_S)))
        if arguments.action == "create":
            secret = await keyring.create(arguments.tenant, clean(arguments.name), Sources())
            # Given the wrong folder, it would leave the service that was meant without a key.
            place = (
                data if settings.cassandra is None else f"keyspace {settings.cassandra.keyspace}"
            )
            report(f"Created the key {id_in(secret)} in {place}. It is not shown again.")
            print(secret)
        elif arguments.action == "revoke":
            named = clean(arguments.key).strip()
            print(f"Revoked {(await keyring.revoke(id_in(named) or named, Sources())).id}.")
        else:
            _print_table(await keyring.all())


def _make_folder(data: Path) -> None:
    try:
        data.mkdir(mode=0o700, parents=True, exist_ok=True)
        (data / DATABASE).touch(mode=0o600)
    except OSError as error:
        raise Misconfigured(f"Cannot use the data folder {data}: {error.strerror}.") from None


def _print_table(keys: list[Key]) -> None:
    def time(at_ms: int | None) -> str:
        return "-" if at_ms is None else f"{moment(at_ms):%Y-%m-%dT%H:%M:%SZ}"

    rows = [("ID", "TENANT", "CREATED", "REVOKED", "NAME")]
    for key in keys:
        times, name = (time(key.created_ms), time(key.revoked_ms)), excerpt(key.name, 60)
        rows.append((key.id, key.tenant or "(admin)", *times, safe(name)))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(map(str.ljust, row, widths)).rstrip())
