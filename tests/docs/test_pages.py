"""The manual is true: its examples run and print what it shows, and its links lead somewhere."""

from urllib.parse import unquote, urlsplit

import pytest

from tests.docs.pages import PAGES, anchors_of, blocks_of, links_of
from tests.docs.reader import Reader
from tests.rig.mock_tools import MockTools

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)


@pytest.fixture
async def reader(tmp_path):
    async with MockTools() as tools:
        reader = Reader(tmp_path, tools)
        yield reader
        reader.leave()


@each_page
async def test_the_examples_work(page, reader):
    await reader.follow(blocks_of(page.read_text()))


@each_page
def test_the_links_resolve(page):
    broken = []
    for link in map(urlsplit, links_of(page.read_text())):
        target = page.parent / unquote(link.path) if link.path else page
        if not link.scheme and not (
            target.exists()
            and (not link.fragment or link.fragment in anchors_of(target.read_text()))
        ):
            broken.append(link.geturl())
    assert not broken


async def test_a_page_that_misleads_fails(reader):
    types = "```sh\ncurl localhost:8700/v1/types\n```\n<!-- output -->\n"
    for page, complaint in {
        "```js\nrun()\n```": "neither run nor marked",
        "<!-- not run: -->\n```\nrun()\n```": "neither run nor marked",
        "```sh\ncurl localhost:8700/v1/agents/nobody\n```": "agent_not_found",
        "```sh\necho localhost:9000\n```": "another address",
        "```sh\nmake nothing\n```": "beyond its folder",
        "```sh\nfalse\ntrue\n```": "Exit code 1",
        "```python\nimport wakeline\nwakeline.Clint()\n```": "no attribute",
        '```toml\n[agents.half]\nmodel = "main"\n```': "not under",
        types + '```json\n{"items": [{"name": "other"}]}\n```': "not what was printed",
        types + "```text\n... other ...\n```": "not what was printed",
    }.items():
        with pytest.raises(Exception, match=complaint):
            await reader.follow(blocks_of(page))
