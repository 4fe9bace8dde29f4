"""`wakeline chat --workspace` and `wakeline demo`, with the scripted chat agent and builders."""

import re
import signal

import psutil
import pytest

from tests.unit.cli_rig import Service, Terminal

REPORT = r"== (\w+): build passed, commit (\w+), 0 credits, 1 file changed"


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    service = Service(tmp_path_factory.mktemp("workspaces"))
    (service.folder / "wakeline.toml").unlink()
    with service.processes:
        service.start()
        yield service


@pytest.fixture
def nowhere(tmp_path):
    """No service runs here, and the file and the variables are those of some other one."""
    place = Service(tmp_path)
    (scratch := tmp_path / "scratch").mkdir()
    place.environ |= {"TMPDIR": str(scratch), "WAKELINE_FLEET__LEASE": "soon"}
    with place.processes:
        yield place
    assert not list(scratch.iterdir())


def test_messages_are_followed_until_the_builders_have_reported(service):
    asking = ["-m", 'Change the heading to "Rye".', "-m", "yes"]
    chat = service.run("chat", "--workspace", "bakery", "--project", "shop", "blog", *asking)
    assert (chat.returncode, len(chat.stderr.splitlines())) == (0, 3)
    projects = list(service.client.projects("bakery"))
    assert dict(re.findall(REPORT, chat.stdout)) == {p.id: p.commit[:7] for p in projects}
    assert not chat.stdout.splitlines()[-1].startswith(("==", "<<")), "The chat agent is last."

    again = service.run("chat", "--workspace", "bakery", "--project", "shop", "-m", "Thanks.")
    assert (again.returncode, again.stderr) == (0, "")
    log = service.run("log", projects[0].agent).stdout
    assert f"FilesCommitted {projects[0].commit[:7]}" in log
    assert f"BuildFinished passed at {projects[0].commit[:7]}" in log


def test_a_report_is_shown_while_the_user_is_at_the_prompt(service):
    chat = Terminal(service, "chat", "--workspace", "mill", "--project", "site")
    chat.expect("> ")
    agent = service.client.workspace("mill").agent
    for line in ('Change the heading to "Flour".', "yes"):
        service.client.send(agent, line, wait=60)
    chat.expect("<< site (progress)")
    chat.expect("== site: build passed")


def test_the_demo_needs_nothing_and_leaves_nothing(nowhere):
    demo = nowhere.run("demo")
    assert demo.returncode == 0, demo.stderr
    assert {project for project, _ in re.findall(REPORT, demo.stdout)} == {"shop", "blog"}
    assert len(re.findall(r"^\+.*Fresh bread daily", demo.stdout, re.MULTILINE)) >= 2


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_demo_that_is_interrupted_ends_its_service(nowhere, number):
    demo = nowhere.open("demo")
    demo.stderr.readline()
    [child] = psutil.Process(demo.pid).children()
    demo.send_signal(number)
    assert (demo.wait(), child.is_running()) == (130, False)


def test_the_demo_says_why_its_model_cannot_be_used(nowhere):
    nowhere.environ["WAKELINE_MODEL"] = "qwen3"
    demo = nowhere.run("demo")
    assert demo.returncode == 1
    assert "WAKELINE_MODEL: Expected provider:name" in demo.stderr
