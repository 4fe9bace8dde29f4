"""A tool that is a function in the worker's own process."""

import asyncio
import inspect
import logging
import traceback
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, Final

import msgspec
import pydantic_core

from wakeline_consumers.tools.arguments import schema_problem, worded
from wakeline_consumers.tools.interface import ToolRequest, ToolResult
from wakeline_consumers.tools.results import bounded, shortened, timed_out
from wakeline_consumers.tools.signature import Signature
from wakeline_consumers.tools.threads import Threads
from wakeline_infra.config.schema import compile_parameters
from wakeline_infra.logs import Raised
from wakeline_infra.tracebacks import drop_tracebacks
from wakeline_schemas.settings import ToolSettings
from wakeline_schemas.setup import ToolDefinition
from wakeline_schemas.text import clean
from wakeline_schemas.values import JsonObject

log = logging.getLogger(__name__)

_ERROR_CHARACTERS: Final = 4000


class PythonTool:
    def __init__(self, name: str, settings: ToolSettings, function: Callable[..., Any]) -> None:
        if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
            raise TypeError("a tool returns its result, and cannot yield it")
        self._signature = Signature(function)
        self._validator = compile_parameters(self._signature.schema, ("parameters",))
        self._timeout_s = settings.timeout
        self._call: Callable[..., Awaitable[Any]] = (
            function
            if inspect.iscoroutinefunction(function)
            else partial(_call_in_thread, Threads(f"tool-{name}"), function)
        )
        description = settings.description
        if description is None:
            description = clean(inspect.getdoc(function) or "")
        self.definition = ToolDefinition(name, description, self._signature.schema)
        self.repeatable = settings.repeatable

    def problem_with(self, arguments: JsonObject) -> str | None:
        if problem := schema_problem(self._validator, arguments):
            return problem
        # A type can ask for more than its schema says: a date that exists, or its own validator.
        try:
            self._signature.convert(arguments)
        except pydantic_core.ValidationError as error:
            return worded((each["loc"], each["msg"]) for each in error.errors())
        except (Exception, SystemExit) as error:
            name = self.definition.name
            log.warning("A validator of the tool %s raised.", name, exc_info=Raised(error))
            return _described(error)
        return None

    async def run(self, request: ToolRequest) -> ToolResult:
        task = asyncio.current_task()
        assert task is not None
        cancellations = task.cancelling()
        deadline = asyncio.timeout(self._timeout_s)
        try:
            async with deadline:
                value = await self._call(**self._signature.bind(request))
        except GeneratorExit:
            raise
        except BaseException as error:
            # A CancelledError that nobody sent to this task is the function's own failure.
            if isinstance(error, asyncio.CancelledError) and task.cancelling() > cancellations:
                raise
            if deadline.expired():
                log.warning("The tool %s timed out for agent %s", request.name, request.agent)
                return timed_out(self._timeout_s)
            log.warning("The tool %s raised.", request.name, exc_info=Raised(error))
            drop_tracebacks(error)
            return ToolResult("error", _described(error))
        return _result_of(value, request)


async def _call_in_thread(
    threads: Threads, function: Callable[..., Any], /, **arguments: Any
) -> Any:
    value = await threads.call(partial(function, **arguments))
    # A plain decorator around an async function looks synchronous until it is called.
    return await value if inspect.isawaitable(value) else value


def _result_of(value: Any, request: ToolRequest) -> ToolResult:
    if isinstance(value, str):
        content = clean(str.__str__(value))  # the store's encoders take no subclass of str
    else:
        try:
            encoded = pydantic_core.to_json(
                value, inf_nan_mode="strings", fallback=msgspec.to_builtins
            )
        except ValueError as error:
            log.warning("The tool %s returned what JSON cannot hold.", request.name)
            reason = shortened(str(error), _ERROR_CHARACTERS)
            return ToolResult("error", f"The tool ran, but its result is not JSON: {reason}")
        content = encoded.decode()
    return bounded(ToolResult("ok", content))


def _described(error: BaseException) -> str:
    # Unlike `str`, this survives an exception whose own `__str__` raises.
    text = "".join(traceback.format_exception_only(error)).strip()
    return shortened(text, _ERROR_CHARACTERS)
