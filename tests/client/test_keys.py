"""Where a key comes from, and where it goes."""

import pytest

from tests.client.stand_in import StandIn, answer
from tests.unit.cli_rig import Service
from wakeline import Forbidden, Misconfigured, NotFound, Unauthenticated


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    service = Service(tmp_path_factory.mktemp("keys"))
    with service.processes:
        service.admin = service.run("keys", "create", "--admin").stdout
        service.acme = service.run("keys", "create", "--tenant", "acme").stdout
        service.start()
        yield service


def test_a_key_names_the_tenant_and_an_admin_key_names_any(connect, guarded, monkeypatch):
    with pytest.raises(Unauthenticated):
        connect(guarded.url).access()
    monkeypatch.setenv("WAKELINE_KEY", guarded.acme)
    agent = connect(guarded.url).spawn("assistant")
    assert connect(guarded.url, key=guarded.admin, tenant="acme").agent(agent.id) == agent
    with pytest.raises(NotFound):
        connect(guarded.url, key=guarded.admin, tenant="other").agent(agent.id)


def test_a_token_follows_a_conversation_and_no_more(connect, guarded):
    backend = connect(guarded.url, key=guarded.acme)
    agent = backend.spawn("assistant").id
    browser = connect(guarded.url, key=backend.token(agent, ttl=600, scopes=["read", "send"]).token)
    assert browser.send(agent, "add", wait=60).result.text == "It is 5."
    assert browser.agent(agent).status in ("idle", "running")
    assert browser.transcript(agent).items[-1].content == "It is 5."
    assert next(each for each in browser.stream(agent) if each.type == "Content").body.text
    with pytest.raises(Forbidden):
        browser.stop(agent)


def test_commands_take_the_key_from_the_environment(guarded, monkeypatch):
    refused = guarded.run("chat", "-m", "hello")
    assert refused.returncode == 1 and "WAKELINE_KEY" in refused.stderr
    monkeypatch.setitem(guarded.environ, "WAKELINE_KEY", guarded.admin)
    assert guarded.run("chat", "ours", "--tenant", "acme", "-m", "hello").stdout == "Echo: hello\n"
    assert guarded.run("log", "ours").returncode == 1
    monkeypatch.setitem(guarded.environ, "WAKELINE_KEY", guarded.acme)
    assert "Echo: hello" in guarded.run("log", "ours").stdout


def test_a_key_never_follows_a_redirect(connect, stand_in):
    with StandIn() as elsewhere:
        stand_in.answers.append(answer(b"", 307, Location=f"{elsewhere.url}/v1/access"))
        with pytest.raises(Misconfigured, match="redirect"):
            connect(stand_in.url, key="wk_secret").access()
    assert (len(stand_in.heard), elsewhere.heard) == (1, [])


@pytest.mark.parametrize("given", [{"key": "secret\r\nX: 1"}, {"key": "sécret"}, {"tenant": ""}])
def test_what_cannot_be_a_header_is_refused_and_not_repeated(connect, stand_in, given):
    with pytest.raises(Misconfigured) as refused:
        connect(stand_in.url, **given)
    assert "cret" not in str(refused.value)
