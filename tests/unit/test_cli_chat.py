"""`wakeline chat` with subagents, approvals, waits and stops."""

import signal

import pytest

from tests.unit import cli_rig
from tests.unit.cli_rig import Terminal

service = cli_rig.service


def chatting(service, agent):
    chat = Terminal(service, "chat", agent)
    chat.expect("> ")
    return chat


def test_one_message_is_followed_until_its_subagent_has_answered(service, tmp_path):
    chat = service.open("chat", "-m", f"delegate until {tmp_path / 'gate'}")
    while not chat.stdout.readline().startswith("It is "):
        pass
    (tmp_path / "gate").touch()
    *_, notice, answer = chat.stdout.read().splitlines()
    assert notice.startswith("<< ") and notice.endswith("(final, completed): Waiting. There.")
    assert (answer, chat.wait()) == ("The subagent is done.", 0)


def test_a_notice_is_shown_above_the_prompt_and_what_was_typed_is_kept(service, tmp_path):
    chat = chatting(service, "delegating")
    chat.type(f"delegate until {tmp_path / 'gate'}\n")
    chat.expect("It is ")
    chat.expect("\n> ")
    chat.type("hel")
    chat.expect("hel")
    (tmp_path / "gate").touch()
    chat.expect("(final, completed)")
    chat.expect("The subagent is done.")
    chat.type("lo\n")
    chat.expect("Echo: hello")


@pytest.mark.parametrize(
    ("agent", "answer", "shown"),
    [("yes", "y", "ok: paid"), ("no", "n", "denied"), ("why", "Too dear", "Too dear")],
)
def test_a_terminal_is_asked_for_an_approval(service, agent, answer, shown):
    chat = chatting(service, agent)
    chat.type("refund\n")
    chat.expect("Approve?")
    chat.type(f"{answer}\n")
    chat.expect("<- ")
    assert shown in chat.expect("It is ")


def test_one_message_from_a_terminal_is_asked_too(service):
    chat = Terminal(service, "chat", "-m", "refund")
    chat.expect("Approve?")
    chat.type("yes\n")
    chat.expect("It is paid.")
    assert chat.process.wait() == 0


def test_an_approval_that_was_waiting_already_is_asked_for(service):
    service.client.spawn("assistant", "patient")
    service.client.send("patient", "refund", wait=60)
    chat = Terminal(service, "chat", "patient")
    chat.expect("Approve?")
    [call] = service.client.calls("patient")
    service.client.decide("patient", call.id, False)
    chat.type("y\n")
    chat.expect("was answered otherwise")
    chat.expect("<- denied")


def test_a_piped_line_is_never_taken_for_an_approval(service):
    chat = service.open("chat", "piped")
    chat.stdin.write("refund\ny\n")
    chat.stdin.close()
    assert chat.stdout.readline() == "-> refund {}\n"
    assert chat.stdout.readline() == ".. Waiting for an approval\n"
    [call] = service.client.calls("piped")
    service.client.decide("piped", call.id, True)
    assert chat.stdout.read() == "<- ok: paid\nIt is paid.\nEcho: y\n"


def test_a_wait_for_a_result_is_told_and_gives_the_prompt_back(service):
    chat = chatting(service, "lost")
    chat.type("locate\n")
    chat.expect("Waiting for a tool's result")
    chat.expect("> ")
    [call] = service.client.calls("lost")
    service.client.post_result("lost", call.id, "here")
    chat.expect("It is here.")


def test_a_wait_for_budget_names_the_limit(service):
    service.client.spawn("assistant", "thrifty", budget={"iterations_per_turn": 1})
    chat = chatting(service, "thrifty")
    chat.type("add\n")
    chat.expect("Waiting for a larger budget, iteration_limit")


def test_ctrl_c_stops_the_turn_and_the_chat_goes_on(service):
    chat = chatting(service, "impatient")
    chat.type("until never\n")
    chat.expect("Waiting.")
    chat.process.send_signal(signal.SIGINT)
    chat.expect("!! Stopped")
    chat.expect("> ")
    chat.type("again\n")
    chat.expect("Echo: again")
    chat.expect("> ")
    chat.type("\x04")
    assert chat.process.wait() == 0
