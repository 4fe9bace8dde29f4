"""What streams and reads showed, against what was stored by then."""

from tests.simulation.judge.erasure import agent_of
from tests.simulation.judge.violation import Violation
from wakeline_schemas import events as ev


def judge(world):
    for listener in world.seen.listeners:
        line = world.archive.line(life := world.archive.lives[listener.agent])
        if problem := _problem_with(listener, line, life.erased):
            yield Violation("Streams", f"that of {listener.agent} {problem}")
    for read in world.seen.exchanges:
        if read.answer.status >= 500 and read.answer.status != 503:
            yield Violation("Crashes", f"{read.method} {read.path}: {read.answer.body}")
        elif read.answer.ok and "/events" in read.path:
            line = world.archive.line(world.archive.lives[agent_of(read)])
            if not all(_is_stored(each, line, read.answered) for each in read.answer.body["items"]):
                yield Violation("History", f"{read.path} showed what was not stored")
        elif read.answer.ok and read.path.endswith("/prompt") and not read.answer.body["verified"]:
            yield Violation("Prompts", f"{read.path} does not match its hash")


def _is_stored(shown, line, step):
    stored = line[shown["seq"] - 1] if shown["seq"] <= len(line) else None
    same = stored and (stored.id, type(stored.event).__name__) == (shown["id"], shown["type"])
    return same and stored.step < step


def _problem_with(listener, line, erased):
    seq, partials = 0, {}
    for step, frame in listener.heard:
        if frame is None:
            partials = {}
        elif frame["type"] == "PartialOpened":
            if frame["id"] in partials:
                return f"opens {frame['id']} twice"
            partials[frame["id"]] = frame["event"].get("text", "")
        elif frame["type"].startswith("Partial") and frame["id"] not in partials:
            return f"goes on with {frame['id']}, which is not open"
        elif frame["type"] == "PartialDelta":
            partials[frame["id"]] += frame["append"]
        elif frame["type"] == "PartialDiscarded":
            del partials[frame["id"]]
        elif frame["seq"] != (seq := seq + 1):
            return f"has {frame['seq']} after {seq - 1}"
        elif not _is_stored(frame, line, step):
            return f"shows an event at {seq} that was not stored"
        else:
            text, event = partials.pop(frame["id"], ""), line[seq - 1].event
            if isinstance(event, ev.Content | ev.Thinking) and not event.text.startswith(text):
                return f"showed {text!r} for {event.text!r}"
    return f"never closes {list(partials)}" if partials and not erased else None
