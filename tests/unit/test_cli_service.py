"""The client commands, as processes, against a real `wakeline serve`."""

import json
import os
import pty
import signal

import pytest

from tests.unit import cli_rig

service = cli_rig.service


@pytest.fixture(scope="module")
def adder(service):
    service.run("chat", "adder", "-m", "add").check_returncode()
    return "adder"


def test_chat_spawns_an_agent_and_shows_its_calls_and_answer(service):
    chat = service.run("chat", "-m", "add")
    assert chat.stdout == '-> calculator {"expression": "2 + 3"}\n<- ok: 5\nIt is 5.\n'
    assert service.client.agent(chat.stderr.split()[2]).type == "assistant"


def test_chat_sends_each_piped_line_and_repeats_no_earlier_turn(service):
    chat = service.run("chat", "piped", stdin="\ufeffone\r\n\ntwö")
    assert (chat.returncode, chat.stdout) == (0, "Echo: one\nEcho: twö\n")
    again = service.run("chat", "piped", "-m", "three")
    assert (again.stdout, again.stderr) == ("Echo: three\n", "")


def test_chat_shows_text_before_the_reply_ends(service, tmp_path):
    chat = service.open("chat", "-m", f"until {tmp_path / 'gate'}")
    assert chat.stdout.readline() == "Waiting.\n"
    (tmp_path / "gate").touch()
    assert chat.stdout.read() == "There.\n"


def test_chat_follows_a_turn_across_a_crash_of_the_service(service, tmp_path):
    chat = service.open("chat", "-m", f"until {tmp_path / 'gate'}")
    assert chat.stdout.readline() == "Waiting.\n"
    service.server.kill()
    service.server.wait()
    (tmp_path / "gate").touch()
    service.start()
    assert chat.stdout.read() == "!! The text above was discarded.\nWaiting.\nThere.\n"
    assert chat.wait() == 0


def test_chat_dims_thinking_on_a_terminal(service):
    screen, terminal = pty.openpty()
    with open(screen, "rb", buffering=0) as shown, open(terminal, "wb"):  # noqa: PTH123
        assert service.open("chat", "-m", "add", stdout=terminal).wait() == 0
        assert shown.readline() == b"\x1b[2mLet me see.\x1b[0m\r\n"


def test_a_failed_turn_is_told_and_exits_1(service):
    chat = service.run("chat", "-m", "fail")
    assert chat.returncode == 1
    assert "Out of order." in chat.stderr


def test_ctrl_c_stops_the_turn_and_exits_quietly(service):
    agent = service.client.spawn("assistant").id
    chat = service.open("chat", agent, "-m", "until never")
    chat.stdout.readline()
    chat.send_signal(signal.SIGINT)
    assert (chat.wait(), chat.stderr.read()) == (130, "")
    assert service.client.agent(agent).status == "stopped"


def test_a_closed_pipe_is_quiet(service, adder):
    reader, writer = os.pipe()
    os.close(reader)
    log = service.open("log", adder, stdout=writer)
    os.close(writer)
    assert (log.wait(), log.stderr.read()) == (141, "")


def test_control_characters_are_shown_as_escapes(service):
    for argv in (["chat", "-m", "\x1b[2J\x9b\x07"], ["log"], ["log", "--json"], ["prompt"]):
        out = service.run(*argv, "escapes").stdout
        assert "\\u001b[2J\\u009b\\u0007" in out
        assert out.replace("\n", "").isprintable()


def test_log_draws_turns_and_iterations(service, adder):
    lines = service.run("log", adder).stdout.splitlines()
    assert [(line[:5].rstrip(), line[5:].replace("(main)", "").split()[1]) for line in lines] == [
        ("*", "UserMessage"),
        ("*\\", "AgentStart"),
        ("| *\\", "IterationStart"),
        ("| | *", "Thinking"),
        ("| | *", "ToolCall"),
        ("| | *", "ToolParametersValidated"),
        ("| | *", "ToolExecutionStart"),
        ("| | *", "ToolExecutionEnd"),
        ("| */", "IterationEnd"),
        ("| *\\", "IterationStart"),
        ("| | *", "Content"),
        ("| */", "IterationEnd"),
        ("*/", "AgentDone"),
    ]
    assert service.run("log", adder, "--after", "4").stdout.splitlines() == lines[4:]


def test_log_shows_the_inbox(service, adder):
    [line] = service.run("log", adder, "--head", "inbox").stdout.splitlines()
    assert line.endswith(" add")


def test_log_prints_whole_events_as_json(service, adder):
    events = [event.json for event in service.client.events(adder, after=1)]
    assert [event["seq"] for event in events] == list(range(2, 14))
    printed = service.run("log", adder, "--after", "1", "--json").stdout.splitlines()
    assert [json.loads(line) for line in printed] == events


def test_prompt_prints_the_request_at_an_iteration(service, adder):
    last, first = service.run("prompt", adder), service.run("prompt", adder, "--at", "3")
    assert (last.returncode, first.returncode) == (0, 0)
    assert "Let me see." in json.dumps(json.loads(last.stdout))
    assert "Let me see." not in first.stdout


@pytest.mark.parametrize(
    "argv",
    [
        ["log", "nobody"],
        ["log", "a b/é"],
        ["log", "adder", "--head", "other"],
        ["prompt", "adder", "--at", "1"],
        ["chat", "--type", "other", "-m", "hi"],
        ["chat", "adder", "--type", "other", "-m", "hi"],
    ],
)
def test_a_refusal_is_one_line_and_exit_1(service, adder, argv):
    refused = service.run(*argv)
    assert (refused.returncode, refused.stdout, len(refused.stderr.splitlines())) == (1, "", 1)


def test_migrate_and_check_pass_on_a_new_folder(service, tmp_path):
    for command in ("migrate", "migrate", "check"):
        service.run(command, "--data", str(tmp_path)).check_returncode()
