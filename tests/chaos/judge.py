"""The guarantees, as rules over the evidence. Each yields its violations, and does no I/O."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from tests.chaos.evidence import Evidence, Seen, Stored
from tests.chaos.outside import NEEDS_APPROVAL, REPEATABLE, TOOLS, receipt

_RESULT = ("status", "text", "error", "usage")


def violations(evidence: Evidence) -> list[str]:
    rules = (_agents, _messages, _tools, _streams, _forks, _requests, _results, _erasures)
    return [violation for rule in rules for violation in rule(evidence)]


def work_done(evidence: Evidence) -> Counter[str]:
    """By what is stored, so not counting that of erased agents."""
    names = {
        "AgentDone": "turns",
        "AgentSpawned": "subagents",
        "ToolApprovalDecided": "approvals decided",
        "PromptCompactionEnd": "compactions",
        "RunTakenOver": "runs taken over",
    }
    done = Counter(f"calls of {ran.name}" for ran in evidence.ran)
    repeats = len(evidence.ran) - len({ran.ticket for ran in evidence.ran})
    done[f"repeats of {REPEATABLE}"] = repeats
    for stored in evidence.stored.values():
        done.update(names[event["type"]] for event in stored.own(*names))
        ends = stored.own("ToolExecutionEnd")
        done["unknown outcomes"] += sum(end["outcome"] == "unknown" for end in ends)
    for seen in evidence.seen.values():
        done.update(forks=int(seen.source is not None), erasures=int(seen.erased))
        done["events streamed"] += len(seen.streamed)
    return done


def _kept(evidence: Evidence) -> Iterator[tuple[Seen, Stored]]:
    for id, seen in evidence.seen.items():
        if not seen.erased and id in evidence.stored:
            yield seen, evidence.stored[id]


def _agents(evidence: Evidence) -> Iterator[str]:
    for id, seen in evidence.seen.items():
        if not seen.erased and id not in evidence.stored:
            yield f"{id} was created, and is lost."
    for id, stored in evidence.stored.items():
        if (status := stored.agent["status"]) not in ("idle", "stopped"):
            yield f"{id} is still {status}."
        for done in stored.own("AgentDone"):
            if done["status"] == "failed":
                yield f"{id} failed a turn: {done['error']}"


def _messages(evidence: Evidence) -> Iterator[str]:
    for seen, stored in _kept(evidence):
        admitted = stored.own("UserMessage")
        for sent in seen.sent:
            about = f"{seen.id}: the message {sent.id}"
            copies = [each["content"] for each in admitted if each["message_id"] == sent.id]
            if copies != [sent.content]:
                yield f"{about} was admitted as {copies}."
            answers = [each for each in stored.own("AgentDone") if sent.id in each["message_ids"]]
            if len(answers) != 1:
                yield f"{about} was answered {len(answers)} times."
            elif sent.result and any(sent.result[key] != answers[0][key] for key in _RESULT):
                yield f"{about} had the result {sent.result}, which is not the stored one."
            elif answers[0]["status"] == "cancelled" and not seen.stopped:
                yield f"{about} was cancelled, though nobody stopped the agent."
        order = [each["message_id"] for each in admitted]
        for lane in {(sent.mode, sent.channel) for sent in seen.sent}:
            ids = [sent.id for sent in seen.sent if (sent.mode, sent.channel) == lane]
            if [id for id in order if id in ids] != [id for id in ids if id in order]:
                yield f"{seen.id}: {ids} were admitted out of order."


def _tools(evidence: Evidence) -> Iterator[str]:
    runs = defaultdict(list)
    for ran in evidence.ran:
        runs[ran.ticket].append(ran)
    for ticket, (first, *repeats) in runs.items():
        about = f"{first.agent}: {first.name} {ticket}"
        if repeats and first.name != REPEATABLE:
            yield f"{about} is not repeatable, and ran {len(repeats) + 1} times."
        if any(each.key != first.key for each in repeats):
            yield f"{about} was repeated with another key."
        if first.name == NEEDS_APPROVAL and ticket not in evidence.approved:
            yield f"{about} ran with no approval."
        if (stored := evidence.stored.get(first.agent)) is not None:
            starts = {(each["call"], each["key"]) for each in stored.own("ToolExecutionStart")}
            if (ticket, first.key) not in starts:
                yield f"{about} ran with no stored start."
    for id, stored in evidence.stored.items():
        for call in stored.own("ToolCall"):
            ticket = call["call"]
            ends = [end for end in stored.own("ToolExecutionEnd") if end["call"] == ticket]
            if len(ends) != 1:
                yield f"{id}: {ticket} has {len(ends)} results."
            given = receipt(ticket) if ticket in runs else None
            for end in ends:
                if call["name"] in TOOLS and end["outcome"] == "ok" and end["content"] != given:
                    yield f"{id}: {ticket} has a result that its tool never gave."


def _streams(evidence: Evidence) -> Iterator[str]:
    for seen, stored in _kept(evidence):
        if seen.streamed != stored.events[: len(seen.streamed)]:
            yield f"{seen.id}: its stream differs from its log."


def _forks(evidence: Evidence) -> Iterator[str]:
    for id, stored in evidence.stored.items():
        if (point := stored.agent["forked_from"]) and point["agent"] in evidence.stored:
            source, seq = evidence.stored[point["agent"]], point["seq"]
            if stored.events[:seq] != source.events[:seq]:
                yield f"{id} does not begin as its source does."


def _requests(evidence: Evidence) -> Iterator[str]:
    for id, stored in evidence.stored.items():
        sent = stored.own("MessageSent")
        asked = Counter(each["to"] for each in sent if each["kind"] == "request")
        # A stopped agent leaves its notices in its inbox.
        stopped = stored.agent["status"] == "stopped"
        answered = Counter()
        for notice in stored.inbox if stopped else stored.own("ExternalAgentNotification"):
            if notice.get("kind") == "final":
                answered[notice["sender"]] += notice["answers"]
        if asked != answered:
            yield f"{id} made the requests {dict(asked)}, and got final notices {dict(answered)}."


def _results(evidence: Evidence) -> Iterator[str]:
    if evidence.results is None:
        return
    records = defaultdict(list)
    for record in evidence.results:
        records[record["agent"]].append(record)
    for id, stored in evidence.stored.items():
        events = {each["id"]: each for each in stored.own("AgentDone", "AgentWaiting")}
        for missing in events.keys() - {record["id"] for record in records[id]}:
            yield f"{id}: the results topic has no record of event {events[missing]['seq']}."
        for record in records[id]:
            event = events.get(record["id"], {})
            fields = ("seq", "message_ids", *(_RESULT if record["status"] != "waiting" else ()))
            if any(record[key] != event.get(key) for key in fields):
                yield f"{id}: the results topic has {record}, which is not stored."


def _erasures(evidence: Evidence) -> Iterator[str]:
    erased = {id for id, seen in evidence.seen.items() if seen.erased}
    for id, stored in evidence.stored.items():
        if id in erased or stored.agent["parent"] in erased:
            yield f"{id} was erased, and is listed."
    for id in sorted(evidence.readable):
        yield f"{id} was erased, and can be read or created again."
    for id in sorted(set(evidence.dead_letters) - erased):
        yield f"{id} was not erased, and has a dead letter."
    if evidence.results is not None:
        for id in sorted(erased - set(evidence.dead_letters)):
            yield f"{id} was erased, and a later record for it is not a dead letter."
