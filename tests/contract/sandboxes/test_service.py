"""`wakeline sandbox` as a process."""

import subprocess

import aiohttp
import pytest

from local.node import wakeline
from tests.contract.sandboxes.providers import TOKEN, Sleepers, provide
from tests.contract.waiting import until
from wakeline_schemas.errors import Unavailable


async def test_it_accepts_only_the_fleets_credential(tmp_path):
    async with provide(tmp_path, remote=True) as provider, aiohttp.ClientSession() as http:
        project, url = await provider.project(), provider.node.url
        for given in ("", "Bearer", TOKEN, f"Bearer {TOKEN[:-1]}", f"Bearer {TOKEN}é"):
            async with http.post(f"{url}/v1/erase", headers={"Authorization": given}) as response:
                assert response.status == 401
        for method, status in (("erase", 400), ("close", 404)):
            headers = {"Authorization": f"Bearer {TOKEN}"}
            async with http.post(f"{url}/v1/{method}", data=b"x", headers=headers) as response:
                assert response.status == status
        stranger = {"WAKELINE_SANDBOX_TOKEN": TOKEN.upper()}
        async with provide(tmp_path / "stranger", environ=stranger, url=url) as other:
            with pytest.raises(Unavailable, match="credential"):
                await project.through(other).paths()
        async with http.get(f"{url}/metrics") as response:
            assert 'calls_total{method="create",outcome="done"} 1' in await response.text()


@pytest.mark.parametrize("ending", ["kill", "stop"])
async def test_its_commands_end_with_it_and_the_next_one_carries_on(tmp_path, ending):
    sleepers = Sleepers()
    async with provide(tmp_path, remote=True) as provider:
        project = await provider.project()
        call = await project.held(before=f"touch unfinished; {sleepers.command}", key="once")
        await until(lambda: sleepers.count() == 2)
        getattr(provider.node, ending)()
        with pytest.raises(Unavailable):
            await call
        await until(lambda: sleepers.count() == 0)
    async with provide(tmp_path) as successor:
        project = project.through(successor)
        await project.run("touch finished", key="once")
        assert await project.paths() == [".gitignore", "finished", "notes.md"]


@pytest.mark.parametrize(
    ("env", "told"),
    [
        ({"WAKELINE_SANDBOX_TOKEN": TOKEN}, "sandbox.repositories"),
        ({"WAKELINE_SANDBOX__REPOSITORIES": "homes"}, "WAKELINE_SANDBOX_TOKEN is not set"),
        ({"WAKELINE_SANDBOX__REPOSITORIES": "homes", "WAKELINE_SANDBOX_TOKEN": "x"}, "32 or more"),
    ],
)
def test_it_does_not_start_without_a_home_and_a_credential(tmp_path, env, told):
    command = wakeline("sandbox", "--port", "0")
    ran = subprocess.run(command, env=env, cwd=tmp_path, capture_output=True, text=True)
    assert ran.returncode == 1 and told in ran.stderr
