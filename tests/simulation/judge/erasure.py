"""What was erased is gone, with all that depended on it, and nothing else is."""

from tests.simulation.judge.violation import Violation
from wakeline_infra.store.port import Table
from wakeline_schemas.avro.codec import AGENT


def remains(world, life):
    disk, key, letters = world.store.disk, f"default/{life.id}", life.letters()
    for head in ("main", "inbox"):
        if any(entry.payload for entry in disk.logs.get(f"{key}/{head}", ())):
            yield Violation("Erasure", f"{life.id}/{head} is not blank")
    for log, entries in disk.logs.items():
        if log.startswith(f"{key}/blob-") and any(entry.payload for entry in entries):
            yield Violation("Erasure", f"{life.id} still has a blob")
    record = AGENT.decode(disk.get(Table.AGENTS, key, ""))
    if not record.erased or record.owner or record.metadata:
        yield Violation("Erasure", f"the row of {life.id} is not blank")
    for (table, partition), rows in disk.rows.items():
        if not rows or not partition.startswith(f"{key}/"):
            continue
        if partition[len(key) + 1 :] in letters:
            yield Violation("Erasure", f"{partition} still names a message")
        elif table is Table.MESSAGES and world.archive.indexed_at[partition] < life.sealed_at:
            # Only a write that raced the erasure may stay.
            yield Violation("Erasure", f"{life.id} still has the hash of a message")
    for other in world.archive.lives.values():
        if life.id in _sources(other) and not other.erased:
            yield Violation("Erasure", f"{other.id} outlives {life.id}, which it depends on")


def judge(world):
    lives = world.archive.lives
    deletes = [each for each in world.seen.exchanges if each.method == "DELETE"]
    deletes = [each for each in deletes if "/schedules/" not in each.path]
    for delete in deletes:
        life = lives[agent_of(delete)]
        if delete.answer.ok and not (life.erased and life.sealed_at < delete.answered):
            yield Violation("Erasure", f"that of {life.id} was acknowledged, and had not begun")
    for life in lives.values():
        if life.erased and life.inbox and not any(_reaches(world, d, life) for d in deletes):
            yield Violation("Erasure", f"nobody asked for that of {life.id}")
        if life.erased and any(each.step > life.sealed_at for each in life.inbox):
            yield Violation("Erasure", f"{life.id} got mail after it")


def agent_of(exchange):
    return exchange.path.partition("?")[0].split("/")[2]


def _sources(life):
    return life.record.parent, life.record.fork and life.record.fork.source


def _reaches(world, delete, life):
    """Without `cascade`, it may take only a fork that was not there yet when it was sent."""
    if life.id == agent_of(delete):
        return True
    parent, source = _sources(life)
    if parent is None and "cascade" not in delete.path:
        for each in world.seen.exchanges:
            made = each.path.endswith("/forks") and each.answer.ok and each.body["id"] == life.id
            if made and each.answered < delete.sent:
                return False
    above = world.archive.lives.get(parent or source)
    return above is not None and _reaches(world, delete, above)
