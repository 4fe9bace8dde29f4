"""Every metric. No label grows with the number of agents."""

from functools import cache
from typing import Final

from prometheus_client import Counter, Gauge, Histogram

_QUICK: Final = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5)
_SLOW: Final = (0.01, 0.05, 0.25, 1, 2.5, 5, 10, 30, 60, 180, 600)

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
DROPPED_STREAMS: Final = Counter("wakeline_dropped_streams", "Streams closed on a slow client.")

RUNS: Final = Gauge("wakeline_runs", "Agents that hold a task on this node.")
OLDEST_ACTIVATION: Final = Gauge(
    "wakeline_oldest_activation_seconds", "How long this node has left an activation unresolved."
)
CONSUMER_LAG: Final = Gauge(
    "wakeline_consumer_lag", "Records not read yet, of this node's partitions.", ["topic"]
)
SHARDS: Final = Gauge("wakeline_shards", "Shards that this node owns.")
STREAMS: Final = Gauge("wakeline_open_streams", "Open event streams.")

COMMIT_SECONDS: Final = Histogram("wakeline_commit_seconds", "A commit's wait.", buckets=_QUICK)
MODEL_SECONDS: Final = Histogram("wakeline_model_seconds", "A call.", ["model"], buckets=_SLOW)
FIRST_TOKEN_SECONDS: Final = Histogram(
    "wakeline_first_token_seconds", "From a message's send to the model's output.", buckets=_SLOW
)
_TOOL_SECONDS: Final = Histogram("wakeline_tool_seconds", "A call.", ["tool"], buckets=_SLOW)

tool_seconds: Final = cache(_TOOL_SECONDS.labels)  # `labels` takes a lock
tool_calls: Final = cache(_TOOL_CALLS.labels)
