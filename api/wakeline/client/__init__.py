"""The Python client of the HTTP API, blocking or async. `docs/client.md` describes it."""

from wakeline.client.clients import AsyncClient, Client
from wakeline.client.events import Discarded, Event, Frame, Partial

__all__ = ["AsyncClient", "Client", "Discarded", "Event", "Frame", "Partial"]
