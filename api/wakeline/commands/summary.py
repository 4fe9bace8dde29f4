"""What an event says, in a few words."""

from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from typing import Final

from wakeline.commands.terminal import as_json
from wakeline_schemas.values import JsonObject

_GOOD: Final = (None, "completed", "passed", "not_run")
_NAMED_FILES: Final = 3
_AWAITED: Final = {
    "approval": "an approval",
    "result": "a tool's result",
    "retry": "a retry of the model",
    "budget": "a larger budget",
}


def summary_of(event: JsonObject) -> str:
    """An event of a type that is newer than this program still shows its text."""
    return _SUMMARIES.get(event["type"], _text)(event)


def is_failure(event: JsonObject) -> bool:
    if event.get("error") or event.get("problem") or event.get("approved") is False:
        return True
    return event.get("outcome", "ok") != "ok" or event.get("status") not in _GOOD


def reason_to_wait(waiting_for: str, error: JsonObject | None) -> str:
    return _parts(f"for {_AWAITED.get(waiting_for, waiting_for)}", error and _failure(error))


def report_of(report: JsonObject) -> str:
    """What a builder did, by git, the build and the bill."""
    count, named = report["file_count"], report["files_changed"][:_NAMED_FILES]
    files = "changes unknown" if count is None else f"{count} file{'s' * (count != 1)} changed"
    if count and named:
        files += f" ({_parts(*named, count > len(named) and '…')})"
    return _parts(
        f"build {report['build'].replace('_', ' ')}",
        report["commit"] and f"commit {report['commit'][:7]}",
        _credits(report),
        files,
    )


def _parts(*parts: object) -> str:
    return ", ".join(str(part) for part in parts if part)


def _text(event: JsonObject) -> str:
    content = event.get("content") or event.get("text") or ""
    if isinstance(content, list):
        return " ".join(part.get("text", f"[{part.get('name') or 'file'}]") for part in content)
    return str(content)


def _notice(party: str, event: JsonObject) -> str:
    about = _parts(event["kind"], event["status"], event.get("shown") is False and "hidden")
    measured = f" [{report_of(event['report'])}]" if event.get("report") else ""
    return f"{party} ({about}){measured}: {_text(event)}"


def _build(event: JsonObject) -> str:
    verdict = f"{event['status'].replace('_', ' ')} at {event['commit'][:7]}"
    last_line = event["output"].strip().rpartition("\n")[2]
    return verdict if event["status"] == "passed" or not last_line else f"{verdict}: {last_line}"


def _message(event: JsonObject) -> str:
    return _notice(event["sender"], event) if event["sender"] else _text(event)


def _tokens(event: JsonObject) -> str:
    usage = event["usage"]
    read = usage["input"] + usage["cache_read"] + usage["cache_write"]
    return f"{read} tokens in, {usage['output']} out"


def _failure(error: JsonObject) -> str:
    return f"{error['code']}: {error['message']}"


def _failed_call(event: JsonObject) -> str:
    retry = event["retry_in"] is not None and f"retry in {event['retry_in']:.1f} s"
    return _parts(retry, event["switches"] and "on the other model", _failure(event["error"]))


def _awaited_call(event: JsonObject) -> str:
    return _parts(event["call"], event["expires_in"] and f"expires in {event['expires_in']:g} s")


def _decision(event: JsonObject) -> str:
    verdict = "expired" if event.get("expired") else "approved" if event["approved"] else "denied"
    return _parts(f"{verdict} {_by(event)}".rstrip(), event["reason"], event["call"])


def _by(event: JsonObject) -> str:
    return f"by {event['by']}" if event["by"] else ""


def _spawn(event: JsonObject) -> str:
    fork = event["fork_at"] is not None and f"forked at {event['fork_at']}"
    return _parts(f"{event['child']} of type {event['agent_type']}", fork)


def _credits(event: JsonObject) -> str:
    return "no limit" if event["credits"] is None else f"{event['credits']:g} credits"


def _debt(event: JsonObject) -> str:
    return f"{event['debt']:g} credits overdrawn"


def _time(at_ms: int) -> str:
    return f"{datetime.fromtimestamp(at_ms / 1000, UTC):%Y-%m-%d %H:%M:%S} UTC"


def _schedule(event: JsonObject) -> str:
    if event["content"] is None:
        return f"{event['name']}, removed"
    timing = event["timing"]
    repeats = timing["cron"] or (timing["every"] and f"every {timing['every']:g} s")
    when = _parts(event["name"], repeats, timing["timezone"], f"due {_time(event['due_ms'])}")
    return f"{when}: {_text(event)}"


def _firing(event: JsonObject) -> str:
    return _parts(event["name"], event["next_ms"] and f"next {_time(event['next_ms'])}")


def _changes(event: JsonObject) -> str:
    if (changes := event["changes"]) is None:
        return "prompts have another model, instructions or tools from here"
    return _parts(
        changes["model"] and f"model {changes['model']}",
        *(name for name in ("instructions", "metadata") if changes[name]),
        *(f"budget.{name} {n}" for name, n in changes["budget"].items() if n is not None),
    )


def _summary(event: JsonObject) -> str:
    told = _failure(event["error"]) if event.get("error") else event["summary"]
    return f"of what precedes {event['start']}: {told}"


def _result(event: JsonObject) -> str:
    return f"{event['outcome']}: {event['content']}"


def _revert(event: JsonObject) -> str:
    return f"to {event['to'] or 'the beginning'}"


_SUMMARIES: Final[Mapping[str, Callable[[JsonObject], str]]] = {
    "UserMessage": _text,
    "ExternalAgentNotification": _message,
    "AgentStart": lambda e: f"revision {e['revision']}",
    "AgentDone": lambda e: _parts(e["status"], _failure(e["error"]) if e["error"] else _tokens(e)),
    "AgentWaiting": lambda e: reason_to_wait(e["waiting_for"], e["error"]),
    "AgentStopped": lambda e: _by(e) or "by a caller",
    "RunTakenOver": lambda _: "the run that began this iteration died",
    "IterationStart": lambda e: f"prompt {e['prompt'][:8]}",
    "IterationEnd": lambda e: _parts(e["finish"] != "stop" and e["finish"], _tokens(e)),
    "Thinking": _text,
    "Content": _text,
    "ToolCall": lambda e: f"{e['name']} {e['unparsed'] or as_json(e['arguments'])}",
    "ModelCallFailed": _failed_call,
    "OutputRejected": lambda e: e["problem"],
    "ToolParametersValidated": lambda e: e["call"],
    "ToolApprovalRequired": _awaited_call,
    "ToolApprovalDecided": _decision,
    "ToolExecutionStart": lambda e: e["call"],
    "ToolResultAwaited": _awaited_call,
    "ToolExecutionEnd": _result,
    "AgentSpawned": _spawn,
    "MessageSent": lambda e: _notice(f"to {e['to']}", e),
    "StopSent": lambda e: f"to {e['to']}",
    "CreditsRequested": _debt,
    "CreditsOwed": lambda e: f"to {e['child']}, {_debt(e)}",
    "CreditsSent": lambda e: f"to {e['to']}, {_credits(e)}",
    "CreditsAdded": _credits,
    "ScheduleSet": _schedule,
    "ScheduleRemoved": lambda e: e["name"],
    "ScheduleFired": _firing,
    "FilesCommitted": lambda e: e["commit"][:7],
    "BuildFinished": _build,
    "ConfigChanged": _changes,
    "ThreadForkConfig": lambda e: f"from {e['source']} at {e['source_seq']}, preset {e['preset']}",
    "Revert": _revert,
    "PromptCompactionStart": lambda _: "a summarizer starts here",
    "PromptCompactionEnd": _summary,
    "PromptCompactionFailed": _summary,
    # The inbox.
    "MessageReceived": _message,
    "StopReceived": lambda e: _by(e) or "by a caller",
    "ApprovalReceived": _decision,
    "ResultReceived": _result,
    "ScheduleReceived": _schedule,
    "PatchReceived": _changes,
    "RevertReceived": _revert,
    "CreditsAsked": lambda e: f"by {e['child']}, {_debt(e)}",
    "CreditsGiven": _credits,
    "CompactionAsked": lambda _: "by a caller",
    "SummaryReceived": _summary,
}
