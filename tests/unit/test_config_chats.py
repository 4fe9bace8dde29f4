"""When Chats is on, and what its two types are made of."""

import pytest

from wakeline_infra.config import load_config
from wakeline_schemas.errors import Misconfigured

MODELS = '[models.big]\nprovider = "scripted"\n[models.fast]\nprovider = "scripted"\n'
OWN_TYPE = '[agents.shop]\nmodel = "big"\n'


@pytest.fixture
def load(tmp_path):
    def load(text, **environ):
        (path := tmp_path / "wakeline.toml").write_text(text)
        return load_config(path, environ).settings

    return load


def test_a_first_run_has_chats_on_the_assistants_model(load):
    agents = load("", WAKELINE_MODEL="openai-chat:qwen3").agents
    assert {name: each.model for name, each in agents.items()} == dict.fromkeys(
        ["assistant", "chat", "builder"], "default"
    )


def test_without_the_section_an_operators_own_names_are_left_alone(load):
    settings = load(f'{MODELS}[agents.chat]\nmodel = "big"\n')
    assert settings.chats is None and settings.agents["chat"].tools == []
    assert load('[tools.read_file]\nkind = "client"\n').chats is None


def test_the_chat_agent_may_have_a_faster_model(load):
    agents = load(f'{MODELS}{OWN_TYPE}[chats]\nbuilder_model = "big"\nchat_model = "fast"\n').agents
    assert (agents["builder"].model, agents["chat"].model) == ("big", "fast")


def test_a_section_for_the_builder_adds_to_it(load):
    own = '[agents.builder]\nmodel = "fast"\ninstructions = "Use tabs."\ntools = ["schedule"]\n'
    builder = load(f"{MODELS}[chats]\n{own}").agents["builder"]
    assert builder.instructions.startswith("You are the builder")
    assert builder.instructions.endswith("Use tabs.")
    assert builder.model == "fast" and {"edit_file", "schedule"} <= set(builder.tools)


@pytest.mark.parametrize(
    ("text", "key"),
    [
        (f"{MODELS}[chats]\n", "chats.builder_model"),
        (f"{MODELS}{OWN_TYPE}[chats]\n", "chats.builder_model"),
        (f'{MODELS}[chats]\nbuilder_model = "big"\nchat_model = "quick"\n', "chats.chat_model"),
        ('[chats]\n[tools.read_file]\nkind = "client"\n', "tools.read_file"),
        (f'{MODELS}{OWN_TYPE}tools = ["read_file"]\n', "agents.shop.tools"),
    ],
)
def test_a_mistake_names_its_key(load, text, key):
    with pytest.raises(Misconfigured, match=key):
        load(text)


def test_an_empty_section_is_enough_to_try_it(load):
    assert load("[chats]\n").agents["builder"].model == "scripted"
