"""The client of a command."""

from argparse import Namespace
from typing import Final

from wakeline.client import Client

_RETRY_FOR_S: Final = 2.0  # a person would rather hear that the service is down


def connect(arguments: Namespace) -> Client:
    return Client(arguments.url, tenant=arguments.tenant, retry_for=_RETRY_FOR_S)
