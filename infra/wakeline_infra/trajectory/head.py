"""Where a trajectory stands, read from its end alone."""

from contextlib import suppress
from dataclasses import dataclass, field

from wakeline_infra.trajectory.log import Log
from wakeline_schemas.commits import Commit, StoredCommit, Unknown
from wakeline_schemas.errors import Damaged
from wakeline_schemas.projections.control import apply, apply_commit, close_commit
from wakeline_schemas.state import Control


@dataclass(slots=True)
class Head:
    last: StoredCommit | None = None
    control: Control = field(default_factory=Control)
    commits_since_snapshot: int = 0

    @property
    def seq(self) -> int:
        return 0 if self.last is None else self.last.last_seq


async def load_head(log: Log, *, to_show: bool = False) -> Head:
    """A newer version's events are an error, unless the state is only `to_show`, not to act on."""
    if (last := await log.last_commit()) is None:
        return Head()
    commits = [last]
    if last.commit.control is None:
        async for stored in log.commits_back(last.seq - 1):
            commits.append(stored)
            if stored.commit.control is not None:
                break
    if (control := commits[-1].commit.control) is None:
        control = Control()
    else:
        commits.pop()
    is_newer = False
    for stored in reversed(commits):
        commit = stored.commit
        is_newer = is_newer or (to_show and Unknown in map(type, commit.events))
        try:
            (_apply_what_fits if is_newer else apply_commit)(control, commit)
        except Damaged as error:
            raise Damaged(f"{log.name} at {stored.seq}: {error}.") from None
    return Head(last, control, len(commits))


def _apply_what_fits(control: Control, commit: Commit) -> None:
    """After an unknown event, known ones may break this version's grammar, and not be damaged."""
    for event in commit.events:
        with suppress(Damaged):
            apply(control, event, commit.at_ms)
    close_commit(control, commit)
