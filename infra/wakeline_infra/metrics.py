"""Every metric. A label's values come from the code or the configuration, never from a caller.

A counter that an alert reads exists from the start. Prometheus sees no rise in a series that is
born at 1, and so would miss the first failure of each kind.
"""

from functools import cache
from typing import Final, get_args

from prometheus_client import Counter, Gauge, Histogram, disable_created_metrics

from wakeline_schemas.settings import Settings
from wakeline_schemas.values import TurnStatus

# Each counter would have a twin that tells when it was made.
disable_created_metrics()  # type: ignore[no-untyped-call]

_QUICK: Final = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5)
_SLOW: Final = (0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 180, 600)

_TASKS: Final = ("mcp", "reconciler", "request", "run", "stream")
_DEAD_LETTER_CODES: Final = (
    *("agent_not_found", "damaged", "empty_value", "id_conflict", "invalid_avro", "invalid_json"),
    *("invalid_key", "invalid_request", "invalid_schema", "message_not_found", "message_queued"),
    *("too_deep", "too_large", "unknown_blob", "unknown_type", "unreadable_part"),
)

MESSAGES: Final = Counter("wakeline_messages", "Messages appended to an inbox.")
DEAD_LETTERS: Final = Counter("wakeline_dead_letters", "Records not delivered.", ["code"])
TURNS: Final = Counter("wakeline_turns", "Turns that ended.", ["type", "status"])
ITERATIONS: Final = Counter("wakeline_iterations", "Requests made of a model.")
EVENTS: Final = Counter("wakeline_events", "Events appended to a trajectory.")
TOKENS: Final = Counter("wakeline_tokens", "Tokens that models reported.", ["model", "kind"])
CREDITS: Final = Counter("wakeline_credits", "What those tokens cost.", ["model"])
_TOOL_CALLS: Final = Counter("wakeline_tool_calls", "Calls that a tool ran.", ["outcome"])
_CACHE_LOOKUPS: Final = Counter("wakeline_cache_lookups", "Of agents, in memory.", ["result"])
CACHE_HITS: Final = _CACHE_LOOKUPS.labels("hit")
CACHE_MISSES: Final = _CACHE_LOOKUPS.labels("miss")
MODEL_FAILURES: Final = Counter("wakeline_model_failures", "Failed model calls.", ["model"])
TAKEOVERS: Final = Counter("wakeline_takeovers", "Iterations taken over from a dead run.")
FENCED: Final = Counter("wakeline_fenced_writes", "Commits refused: another run had written.")
RECONCILED: Final = Counter("wakeline_reconciled", "Agents whose work the reconciler started.")
CRASHES: Final = Counter("wakeline_task_errors", "Unexpected errors at a task's edge.", ["task"])
REFUSED: Final = Counter("wakeline_refused_requests", "Turned away before a route.", ["code"])
DROPPED_STREAMS: Final = Counter("wakeline_dropped_streams", "Streams closed on a slow client.")

RUNS: Final = Gauge("wakeline_runs", "Agents that hold a task on this node.")
OLDEST_ACTIVATION: Final = Gauge(
    "wakeline_oldest_activation_seconds", "How long this node has left an activation unresolved."
)
CONSUMER_LAG: Final = Gauge(
    "wakeline_consumer_lag_records", "Not handled yet, of this node's partitions.", ["topic"]
)
SHARDS: Final = Gauge("wakeline_shards", "Shards that this node owns.")
CLUSTER_SHARDS: Final = Gauge("wakeline_cluster_shards", "Shards that the workers must share.")
SERVER_UP: Final = Gauge("wakeline_server_up", "Whether this node reaches it.", ["server"])
STREAMS: Final = Gauge("wakeline_open_streams", "Open event streams.")

COMMIT_SECONDS: Final = Histogram("wakeline_commit_seconds", "A commit's wait.", buckets=_QUICK)
MODEL_SECONDS: Final = Histogram("wakeline_model_seconds", "A call.", ["model"], buckets=_SLOW)
FIRST_TOKEN_SECONDS: Final = Histogram(
    "wakeline_first_token_seconds", "From a message's send to the model's output.", buckets=_SLOW
)
_TOOL_SECONDS: Final = Histogram("wakeline_tool_seconds", "A call.", ["tool"], buckets=_SLOW)

tool_calls: Final = cache(_TOOL_CALLS.labels)  # `labels` takes a lock
_tool_seconds: Final = cache(_TOOL_SECONDS.labels)
_tool_labels: Final[set[str]] = set()

for _task in _TASKS:
    CRASHES.labels(_task)
for _code in _DEAD_LETTER_CODES:
    DEAD_LETTERS.labels(_code)
for _code in ("rate_limited", "unauthenticated"):
    REFUSED.labels(_code)


def declare(settings: Settings) -> None:
    """Take the names of a worker's types and tools."""
    for type, agent in settings.agents.items():
        for status in get_args(TurnStatus):
            TURNS.labels(type, status)
        _tool_labels.update(agent.tools)
    _tool_labels.update(f"{server}.*" for server in settings.mcp)


def tool_seconds(name: str) -> Histogram:
    """Only a configured name is a label: an MCP server may have other tools for each owner."""
    if name not in _tool_labels:
        server = f"{name.partition('__')[0]}.*"
        name = server if server in _tool_labels else "(other)"
    return _tool_seconds(name)
