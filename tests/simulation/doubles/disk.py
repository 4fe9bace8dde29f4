"""What a store holds, with the port's methods and no delay."""

from bisect import bisect_left, bisect_right, insort
from operator import attrgetter

from wakeline_infra.store.port import READ_BYTES

_seq = attrgetter("seq")


class Disk:
    """A plain write has the `stamp` of when it was sent, and the latest wins, as in Cassandra."""

    def __init__(self):
        self.logs = {}
        self.rows = {}  # by table and partition, then by key
        self.marks = {}
        self._stamps = {}

    def append(self, log, entry):
        entries = self.logs.setdefault(log, [])
        if (at := self._index(log, entry.seq)) is not None:
            return entries[at].token
        insort(entries, entry, key=_seq)
        return entry.token

    def read(self, log, seq, limit):
        start = bisect_left(entries := self.logs.get(log, []), seq, key=_seq)
        # From anywhere else, Cassandra's adapter can miss the entries in the next bucket.
        assert not start or entries[start - 1].last_seq + 1 == seq, f"{log} has no entry at {seq}."
        return _bounded(entries[start : start + limit])

    def read_back(self, log, seq, limit):
        entries = self.logs.get(log, [])
        end = len(entries) if seq is None else bisect_right(entries, seq, key=_seq)
        return _bounded(entries[max(0, end - limit) : end][::-1])

    def blank(self, log, seq):
        if (at := self._index(log, seq)) is not None:
            self.logs[log][at] = self.logs[log][at]._replace(payload=b"")

    def claim(self, table, partition, key, value):
        return self.rows.setdefault((table, partition), {}).setdefault(key, value)

    def replace(self, table, partition, key, value):
        if key in (rows := self.rows.get((table, partition), {})):
            rows[key] = value

    def put(self, table, partition, key, value, stamp):
        if self._is_latest(table, partition, key, stamp):
            self.rows.setdefault((table, partition), {})[key] = value

    def get(self, table, partition, key):
        return self.rows.get((table, partition), {}).get(key)

    def scan(self, table, partition, after, limit):
        rows = self.rows.get((table, partition), {})
        return [(key, rows[key]) for key in sorted(key for key in rows if key > after)[:limit]]

    def delete(self, table, partition, key, stamp):
        if self._is_latest(table, partition, key, stamp):
            self.rows.get((table, partition), {}).pop(key, None)

    def drop(self, table, partition, stamp):
        for key in list(self.rows.get((table, partition), ())):
            self.delete(table, partition, key, stamp)
        self._is_latest(table, partition, None, stamp)

    def scrub(self):
        pass

    def raise_mark(self, name, value):
        self.marks[name] = max(value, self.mark(name))

    def mark(self, name):
        return self.marks.get(name, 0)

    def _index(self, log, seq):
        at = bisect_left(entries := self.logs.get(log, []), seq, key=_seq)
        return at if at < len(entries) and entries[at].seq == seq else None

    def _is_latest(self, table, partition, key, stamp):
        stamps = self._stamps.setdefault((table, partition), {})
        if stamp < max(stamps.get(key, 0), stamps.get(None, 0)):
            return False
        stamps[key] = stamp
        return True


def _bounded(entries):
    while sum(len(entry.payload) for entry in entries[:-1]) > READ_BYTES:
        entries.pop()
    return entries
