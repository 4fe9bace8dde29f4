"""The command line's own behaviour, with no service behind it."""

import socket
import subprocess
import sys

import pytest

from wakeline import Discarded, Event, Partial
from wakeline.cli import main
from wakeline.commands.live import LiveView
from wakeline_schemas.views import ReplayedPrompt


def test_help_and_the_clients_import_nothing_heavy():
    script = (
        "import sys, wakeline.cli, wakeline.commands.chat, wakeline.commands.log\n"
        "assert not {'asyncio', 'wakeline_infra', 'pydantic', 'aiohttp'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_the_version_is_printed(capsys):
    assert main(["--version"]) == 0
    assert capsys.readouterr().out.startswith("wakeline 0.")


@pytest.mark.parametrize(
    "argv",
    [
        [],
        ["serv"],
        ["log"],
        ["serve", "--port", "70000"],
        ["prompt", "a", "--at", "x"],
        ["chat", "--project", "shop"],
        ["chat", "a", "--workspace", "w"],
    ],
)
def test_wrong_arguments_get_one_line_and_exit_2(argv, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(argv)
    assert len(capsys.readouterr().err.splitlines()) == 1


@pytest.mark.parametrize("command", ["serve", "api", "worker", "migrate", "check"])
def test_a_mistake_in_the_configuration_gets_one_line_and_exit_1(command, tmp_path, capsys):
    (tmp_path / "wakeline.toml").write_text("[fleet]\nleese = 1")
    assert main([command, "--config", str(tmp_path / "wakeline.toml")]) == 1
    [line] = capsys.readouterr().err.splitlines()
    assert "fleet.leese" in line


def test_a_wrong_item_of_a_list_is_named_and_explained_in_words(tmp_path, capsys):
    (config := tmp_path / "wakeline.toml").write_text('api.cors_origins = ["*", "app.example.com"]')
    assert main(["check", "--config", str(config)]) == 1
    assert "api.cors_origins.1: Expected an origin with no path" in capsys.readouterr().err


def test_a_service_that_is_not_running_is_named(capsys):
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{not_listening.getsockname()[1]}"
        assert main(["log", "a", "--url", url]) == 1
    [line] = capsys.readouterr().err.splitlines()
    assert f"Cannot reach {url}" in line


@pytest.mark.parametrize("url", ["localhost:1", "http://", "http://[", "http://localhost:x"])
def test_a_url_that_is_not_one_is_refused(url, capsys):
    assert main(["log", "a", "--url", url]) == 1
    assert "Expected a URL" in capsys.readouterr().err


def test_a_prompt_that_is_not_verified_exits_1(monkeypatch, capsys):
    replay = ReplayedPrompt(3, {}, verified=False)
    monkeypatch.setattr("wakeline.client.Client.prompt", lambda *_, **__: replay)
    assert main(["prompt", "a"]) == 1
    assert "does NOT match" in capsys.readouterr().err


def written(text):
    return Partial("e1", "Content", text, "")


STORED = Event(1, "e1", None, None, "a", "Content", {"text": "One two"})
RETRACTION = "Uno\n!! The text above was discarded.\n"


@pytest.mark.parametrize(
    ("frames", "shown"),
    [
        ([STORED], "One two"),
        ([written("On"), written("One t"), STORED], "One two"),
        ([written("Uno"), Discarded("e1"), written("One"), STORED], RETRACTION + "One two"),
        ([Discarded("e1"), STORED], "One two"),
    ],
)
def test_text_is_shown_once_however_partials_and_events_overlap(frames, shown, capsys):
    view = LiveView()
    for frame in frames:
        view.show(frame)
    assert capsys.readouterr().out == shown
