import tomllib

import msgspec
import pytest

from wakeline_infra.config.mistake import Mistake
from wakeline_infra.config.sandbox_rules import check_sandbox
from wakeline_infra.sandbox.templates import templates_of
from wakeline_schemas.settings import Settings


def settings(text):
    return msgspec.convert(tomllib.loads(text), Settings)


@pytest.mark.parametrize(
    ("text", "key"),
    [
        ('kafka.bootstrap_servers = "kafka:9092"', "sandbox.url"),
        ('sandbox.url = "http://host:99999"', "sandbox.url"),
        ('sandbox.token_env = "sword-fish"', "sandbox.token_env"),
        ('sandbox.repositories = "https://host/one.git"', "sandbox.repositories"),
        ('sandbox.repositories = "https://a:sword-fish@host/{repository}"', "sandbox.repositories"),
        ('sandbox.repositories = "git@host:{repository}.git"', "sandbox.repositories"),
        ('sandbox.repositories = ""', "sandbox.repositories"),
        ('sandbox.git_credentials_env = "LOGIN"', "sandbox.git_credentials_env"),
        ('sandbox.toolchains = ["/"]', "sandbox.toolchains"),
        ('sandbox.toolchains = ["node"]', "sandbox.toolchains"),
        ('templates.app = {folder = "app", context = ["../x"]}', "templates.app.context"),
        ('templates.app = {folder = "app", build = " "}', "templates.app.build"),
    ],
)
def test_a_mistake_names_its_key_and_repeats_no_secret(text, key):
    with pytest.raises(Mistake, match=f"^{key}: ") as mistake:
        check_sandbox(settings(text))
    assert "sword-fish" not in str(mistake.value)


def test_the_default_template_is_there_unless_the_operator_has_one():
    assert list(templates_of(settings('templates.app.folder = "app"'))) == ["default", "app"]
    assert templates_of(settings('templates.default.folder = "own"'))["default"].folder == "own"
