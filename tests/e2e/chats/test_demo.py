"""`wakeline demo` with a hosted model in place of the scripted one."""

import asyncio
import sys

from tests.e2e.chats.places import directs
from tests.rig.mock_model import MockModel, calls, says


async def respond(request):
    if "You are the builder" in request.instructions:
        edit = {"path": "index.html", "old_text": ">A new site</h1>", "new_text": ">Rye</h1>"}
        return [says("Edited.")] if request.texts("result") else [calls("edit_file", edit)]
    if request.texts("result"):
        return [says("Noted.")]
    if request.texts("user")[-1] == "yes":
        return [directs("shop", "Say Rye."), directs("blog", "Say Rye.")]
    return [says("Go ahead?")]


async def test_the_demo_uses_the_model_that_is_configured(tmp_path, with_bubblewrap):
    async with MockModel(respond) as model:
        chosen = {"WAKELINE_MODEL": "openai-chat:mock", "WAKELINE_MODEL_URL": model.base_url}
        demo = await asyncio.create_subprocess_exec(
            *(sys.executable, "-m", "wakeline", "demo"),
            env=with_bubblewrap | chosen,
            cwd=tmp_path,
            stdout=asyncio.subprocess.PIPE,
        )
        shown = (await demo.communicate())[0].decode()
    assert demo.returncode == 0 and not model.refusals
    assert "== shop: build passed" in shown and "== blog: build passed" in shown
    assert shown.count("+      <h1>Rye</h1>") == 2
