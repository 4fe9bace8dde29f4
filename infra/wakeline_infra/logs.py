"""The process's own log. A line names the agent and run that it is about, and never their text."""

import logging
import sys
from contextvars import ContextVar
from typing import Final

import msgspec

from wakeline_schemas.settings import LogSettings
from wakeline_schemas.text import clean
from wakeline_schemas.values import AgentKey, moment

# Each task of a run inherits these.
AGENT: Final[ContextVar[AgentKey | None]] = ContextVar("agent", default=None)
RUN: Final[ContextVar[str | None]] = ContextVar("run", default=None)


class JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line: dict[str, object] = {
            "at": moment(int(record.created * 1000)),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": clean(record.getMessage()),
        }
        if (key := AGENT.get()) is not None:
            line |= {"tenant": key.tenant, "agent": key.agent, "run": RUN.get()}
        if record.exc_info:
            line["traceback"] = clean(self.formatException(record.exc_info))
        return msgspec.json.encode(line).decode()


class Raised(Exception):
    """Stands in a log for what an operator's code raised, whose message may quote a user."""

    def __init__(self, error: BaseException) -> None:
        super().__init__(type(error).__name__)
        self.__traceback__ = error.__traceback__


def configure_logging(settings: LogSettings) -> None:
    """Libraries stay at warnings: below that, they log URLs and bodies."""
    handler = logging.StreamHandler()
    if (settings.format or ("text" if sys.stderr.isatty() else "json")) == "json":
        handler.setFormatter(JsonLines())
    else:
        handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(name)s: %(message)s"))
    level = logging.getLevelNamesMapping()[settings.level.upper()]
    logging.basicConfig(handlers=[handler], level=max(level, logging.WARNING))
    logging.captureWarnings(True)  # or they would be the only lines that are not JSON
    for package in ("wakeline", "wakeline_api", "wakeline_consumers", "wakeline_infra"):
        logging.getLogger(package).setLevel(level)
