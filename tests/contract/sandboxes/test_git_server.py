"""A git server as the repositories' home."""

import shutil

import pytest

from tests.contract.sandboxes.git_server import git_server
from tests.contract.sandboxes.providers import git, provide
from wakeline_schemas.errors import NotFound, Unavailable

_CREDENTIALS = "wakeline:the-servers-password"


@pytest.fixture
def url(tmp_path):
    with git_server(tmp_path / "homes", _CREDENTIALS) as url:
        yield url


def on_server(folder, url, credentials=_CREDENTIALS, remote=False):
    settings = {"repositories": url, "git_credentials_env": "GIT_LOGIN"}
    return provide(folder, remote, {"GIT_LOGIN": credentials}, **settings)


async def test_a_project_lives_on_the_server_until_it_is_erased(tmp_path, url):
    async with on_server(tmp_path, url) as provider:
        project = await provider.project()
        done = await project.write("page")
        await project.fork("kept").write("own")
        await project.fork("dropped").write("own")
        await provider.sandboxes.erase(project.name, "dropped")
        assert git(project.home, "branch").split() == ["kept", "*", "main"]
        assert git(project.home, "rev-parse", "main").strip() == done.commit
        on_disk = (file for file in (tmp_path / "data").rglob("*") if file.is_file())
        assert not any(b"password" in file.read_bytes() for file in on_disk)

        shutil.rmtree(tmp_path / "data")
        assert await project.output("ls") == "notes.md\npage"

        for name in (project.name, project.name, "never_made"):
            await provider.sandboxes.erase(name)
        assert git(project.home, "log", "--all", "--stat", "--format=%s") == "Erased\n"
        with pytest.raises(NotFound):
            await project.paths()
        await provider.sandboxes.create(project.name, "plain")
        assert await project.paths() == [".gitignore", "notes.md"]


async def test_a_change_that_the_server_declines_is_told_and_undone(tmp_path, url):
    async with on_server(tmp_path, url) as provider:
        project = await provider.project()
        (hook := project.home / "hooks" / "pre-receive").write_text("#!/bin/sh\necho Frozen; false")
        hook.chmod(0o755)
        done = await project.write("page")
        assert not done.ok and "Frozen" in done.text
        assert await project.output("ls") == "notes.md"


async def test_a_wrong_password_is_in_no_error_and_no_log(tmp_path, url):
    async with on_server(tmp_path, url, "wakeline:swordfish", remote=True) as provider:
        with pytest.raises(Unavailable, match="credentials") as error:
            await provider.project()
        logged = provider.node.output_tail()
    assert "can be sent again" in logged and "swordfish" not in f"{error.value} {logged}"
