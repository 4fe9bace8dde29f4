import pytest

from tests.contract.sandboxes.providers import provide

_LIMITS = {
    "memory_mb": 200,
    "processes": 64,
    "tmp_mb": 4,
    "file_mb": 16,
    "commit_mb": 2,
    "commit_files": 500,
}


@pytest.fixture(scope="session", params=["embedded", "service"])
async def provider(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("sandboxes")
    async with provide(folder, remote=request.param == "service", **_LIMITS) as provider:
        yield provider


@pytest.fixture
async def project(provider):
    return await provider.project()
