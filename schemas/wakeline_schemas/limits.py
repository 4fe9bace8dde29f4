"""Every bound on what comes in and what is stored. `docs/limits.md` states them for users."""

from typing import Final

KIB: Final = 1024
MIB: Final = 1024 * KIB

HEAD_BYTES: Final = MIB  # a request's line and headers
BODY_BYTES: Final = MIB
CONTENT_BODY_BYTES: Final = 8 * MIB  # a message, a fork's first message, or a posted result
UPLOAD_BYTES: Final = 32 * MIB
METADATA_BYTES: Final = 16 * KIB
SCHEMA_BYTES: Final = 32 * KIB
JSON_DEPTH: Final = 64
ID_CHARACTERS: Final = 128
MESSAGE_FILES: Final = 20
CLIENT_TOOLS: Final = 128
PAGE_ITEMS: Final = 10_000
PAGE_BYTES: Final = 16 * MIB  # a page ends with the item that passes this
WAIT_S: Final = 600
STREAM_BACKLOG_BYTES: Final = 4 * MIB  # a client that falls further behind is dropped

SCHEDULES: Final = 100  # of one agent
SCHEDULE_CHARACTERS: Final = 16_000
SCHEDULE_S: Final = 100 * 366 * 86400
EVERY_S: Final = 1

KNOWLEDGE_FILES: Final = 100  # of one workspace or project
KNOWLEDGE_BYTES: Final = 128 * KIB  # of those together, since every prompt holds them

REPLY_CHARACTERS: Final = MIB
REPLY_BLOCKS: Final = 256
RESULT_BYTES: Final = 64 * MIB
# Longer text goes to a blob, and so does text that would take too much of the model's window.
INLINE_RESULT_BYTES: Final = 100_000
INLINE_MESSAGE_BYTES: Final = 256_000
REQUEST_BYTES: Final = 24 * MIB  # of a prompt with its files
TURN_MESSAGES: Final = 1000  # further interjections wait for the next turn
TAKEOVERS: Final = 10  # in a row, with no clean iteration between
OUTPUT_REPAIRS: Final = 2
COMPACTION_FAILURES: Final = 3  # in one turn

# Cassandra refuses a cell of about 12 MiB, so whatever fills a commit stops near this size.
COMMIT_BYTES: Final = 2 * MIB
COMMIT_CHARACTERS: Final = COMMIT_BYTES // 4
# No commit is longer than a Cassandra bucket, so no bucket inside a log is empty.
COMMIT_EVENTS: Final = 4096
