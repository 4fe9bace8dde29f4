import asyncio
import dataclasses
import datetime
import enum
import functools
import logging
import socket
import subprocess
import sys
import threading
from pathlib import Path
from typing import Annotated, Literal

import pytest
from pydantic import BaseModel, Field

import wakeline
from tests.rig.garbage import frames_in_cycles
from wakeline import ToolRequest, tool
from wakeline_consumers.tools.calculator import calculate
from wakeline_consumers.tools.catalog import build_tools
from wakeline_consumers.tools.python import PythonTool
from wakeline_consumers.tools.threads import THREADS_PER_TOOL
from wakeline_infra.config import Config
from wakeline_schemas import limits
from wakeline_schemas.errors import Misconfigured
from wakeline_schemas.settings import Settings, ToolSettings

target = None


def built(function, **keys):
    global target
    target = function
    settings = ToolSettings(kind="python", target=f"{__name__}:target", **keys)
    return build_tools(Config(Settings(tools={"t": settings}), Path.cwd()), None, {})["t"]


def call(**arguments):
    return ToolRequest("c1", "t", arguments, "a1", "default", "ann", {"tags": []}, "key-1")


class Address(BaseModel):
    title: str


@dataclasses.dataclass
class Parcel:
    grams: int


class Colour(enum.StrEnum):
    BLUE = "blue"


@tool
def ship(
    to: Address,
    request: ToolRequest,
    parcels: "list[Parcel]",
    on: Annotated[datetime.date, Field(description="The day.")],
    speed: Literal["slow", "fast"] = "slow",
):
    """Ship parcels.

    Once only.
    """
    return [to.title, request.owner, parcels[0].grams, on.year, speed]


SHIPMENT = {"to": {"title": "Dr"}, "parcels": [{"grams": 5}], "on": "2030-01-31"}


def test_every_exported_name_can_be_imported():
    assert all(getattr(wakeline, name) for name in wakeline.__all__)


def test_a_decorated_function_stays_callable():
    assert tool(lambda: 1)() == tool()(lambda: 1)() == 1


def test_the_signature_and_docstring_give_the_definition():
    definition = built(ship).definition
    assert (definition.name, definition.description) == ("t", "Ship parcels.\n\nOnce only.")
    assert definition.parameters == {
        "type": "object",
        "properties": {
            "to": {"$ref": "#/$defs/Address"},
            "parcels": {"type": "array", "items": {"$ref": "#/$defs/Parcel"}},
            "on": {"type": "string", "format": "date", "description": "The day."},
            "speed": {"type": "string", "enum": ["slow", "fast"], "default": "slow"},
        },
        "required": ["to", "parcels", "on"],
        "additionalProperties": False,
        "$defs": {
            "Address": {
                "type": "object",
                "properties": {"title": {"type": "string"}},
                "required": ["title"],
            },
            "Parcel": {
                "type": "object",
                "properties": {"grams": {"type": "integer"}},
                "required": ["grams"],
            },
        },
    }


def test_a_configured_description_overrides_the_docstring():
    assert built(ship, description="Post it.").definition.description == "Post it."


def test_a_set_as_a_default_gives_the_same_schema_in_every_process():
    def label(tags: frozenset[str] = frozenset("abcdefgh")): ...

    properties = built(tool(label)).definition.parameters["properties"]
    assert properties["tags"]["default"] == list("abcdefgh")


async def test_arguments_arrive_as_their_annotated_types():
    assert built(ship).problem_with(SHIPMENT) is None
    assert await built(ship).run(call(**SHIPMENT)) == ("ok", '["Dr","ann",5,2030,"slow"]')


@pytest.mark.parametrize(
    ("change", "words"),
    [({"speed": "warp"}, "speed: "), ({"on": "2030-02-31"}, "on: "), ({"request": {}}, "request")],
)
def test_bad_arguments_are_found_before_the_function_runs(change, words):
    assert words in built(ship).problem_with(SHIPMENT | change)


async def test_a_function_cannot_change_the_request():
    async def meddle(anything, request: ToolRequest):
        anything["list"].append(1)
        request.arguments.clear()
        request.metadata["tags"].append(1)

    request = call(anything={"list": []})
    assert await built(tool(meddle)).run(request) == ("ok", "null")
    assert request == call(anything={"list": []})


@pytest.mark.parametrize(
    ("value", "content"),
    [
        ("lone \ud800", "lone \ufffd"),
        (Colour.BLUE, "blue"),
        ({"to": Address(title="é"), "p": Parcel(1)}, '{"to":{"title":"é"},"p":{"grams":1}}'),
        (float("nan"), '"NaN"'),
    ],
    ids=range(4),
)
async def test_text_is_the_content_and_anything_else_is_json(value, content):
    result = await built(tool(lambda: value)).run(call())
    assert (result, type(result.content)) == (("ok", content), str)


@pytest.mark.parametrize("value", [object(), b"\xff", "x" * 101], ids=range(3))
async def test_a_result_that_cannot_be_kept_is_an_error_that_says_the_tool_ran(value, monkeypatch):
    monkeypatch.setattr(limits, "RESULT_BYTES", 100)
    result = await built(tool(lambda: value)).run(call())
    assert result.outcome == "error"
    assert result.content.startswith("The tool ran, but")


@pytest.mark.parametrize("kind", [ValueError, TimeoutError, SystemExit, asyncio.CancelledError])
async def test_whatever_a_function_raises_is_a_logged_error(kind, caplog):
    def fails():
        raise kind("no stock")

    async def fails_async():
        fails()

    for function in (fails, fails_async):
        result = await built(tool(function)).run(call())
        assert result.outcome == "error"
        assert result.content.endswith(f"{kind.__name__}: no stock")
    logged = [each for each in caplog.records if each.name.startswith("wakeline")]
    assert [str(each.exc_info[1]) for each in logged] == [kind.__name__] * 2


async def test_stop_iteration_in_a_thread_is_an_error_and_not_a_hang():
    assert (await built(tool(lambda: next(iter([])))).run(call())).outcome == "error"


async def test_a_timeout_is_unknown():
    async def hang():
        await asyncio.Event().wait()

    assert (await built(tool(hang), timeout=0.01).run(call())).outcome == "unknown"


async def test_cancelling_the_caller_cancels_the_call():
    started = asyncio.Event()

    async def hang():
        started.set()
        await asyncio.Event().wait()

    running = asyncio.create_task(built(tool(hang)).run(call()))
    await started.wait()
    running.cancel()
    with pytest.raises(asyncio.CancelledError):
        await running


async def test_an_async_function_behind_a_plain_decorator_is_awaited():
    async def double(n: int):
        return 2 * n

    wrapped = functools.wraps(double)(lambda **arguments: double(**arguments))
    assert await built(tool(wrapped)).run(call(n=2)) == ("ok", "4")


async def test_hanging_threads_starve_no_other_tool():
    release = threading.Event()
    stuck = built(tool(lambda: release.wait()), timeout=0.05)
    results = await asyncio.gather(*(stuck.run(call()) for _ in range(THREADS_PER_TOOL + 5)))
    assert {result.outcome for result in results} == {"unknown"}
    assert await built(tool(lambda: "free")).run(call()) == ("ok", "free")
    release.set()


def test_a_hanging_thread_does_not_block_the_exit():
    script = (
        f"import asyncio, threading; from {__name__} import built, call, tool\n"
        "asyncio.run(built(tool(lambda: threading.Event().wait()), timeout=0.01).run(call()))"
    )
    subprocess.run([sys.executable, "-c", script], cwd=Path(__file__).parents[2], check=True)


def undecorated(): ...
def unknown_type(connection: socket.socket): ...
def undefined_type(order: "Absent"): ...  # noqa: F821
def yields():
    yield


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (undecorated, "@wakeline.tool"),
        (tool(unknown_type), "socket"),
        (tool(undefined_type), "Absent"),
        (tool(yields), "yield"),
        (tool(lambda *names: 1), "'names'"),
    ],
)
def test_a_function_that_cannot_be_a_tool_stops_the_start(function, words):
    with pytest.raises(Misconfigured, match=r"^tools\.t\.target: .*\Z") as caught:
        built(function)
    assert words in str(caught.value)


@pytest.mark.parametrize(
    ("expression", "answer"),
    [(" (2 + 3) * -4", "-20"), ("0.1 + 0.2", "0.3"), ("2 ** 70", str(2**70)), ("7 // 2 % 2", "1")],
)
async def test_the_calculator_does_arithmetic(expression, answer):
    assert await built(calculate).run(call(expression=expression)) == ("ok", answer)


@pytest.mark.parametrize(
    "expression",
    ["9**9**9**9", "2**4000*2**4000", "1e308*10", "1/0", "(-1)**.5", "1<<99", "'a'*9", "f()", "("],
)
async def test_the_calculator_refuses_what_is_huge_or_not_arithmetic(expression):
    assert (await built(calculate).run(call(expression=expression))).outcome == "error"


def test_a_problem_with_an_optional_argument_says_what_was_expected():
    def label(tags: list[str] | None = None): ...

    assert 'tags.0: 1 is not of type "string"' in built(tool(label)).problem_with({"tags": [1]})
    assert "too many values" in built(tool(label)).problem_with({"tags": [1] * 500_000})


async def test_a_tool_that_raises_in_its_thread_leaves_no_cycle(monkeypatch):
    @tool
    def doomed():
        raise ValueError

    monkeypatch.setattr(logging.getLogger(PythonTool.__module__), "disabled", True)
    made = built(doomed)
    with frames_in_cycles() as frames:
        assert (await made.run(call())).outcome == "error"
        await asyncio.sleep(0.05)
    assert frames == []
