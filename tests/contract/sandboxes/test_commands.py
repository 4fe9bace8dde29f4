"""Commands and builds: their results, their limits, and their ends."""

import asyncio

import pytest

from tests.contract.sandboxes.providers import Sleepers, provide
from tests.contract.waiting import until
from wakeline_infra.sandbox.port import EditFile


async def test_a_failed_command_gives_its_output_and_status_and_is_still_committed(project):
    done = await project.run(
        "echo out; echo err > /dev/stderr; echo x > made; chmod +x made; exit 3"
    )
    assert not done.ok
    assert done.text == f"out\nerr\n[Exit status 3.]\n[Committed as {done.commit}.]"
    assert b"new file mode 100755" in await project.sandboxes.diff(project.branch, None, None)


async def test_a_command_can_change_what_a_file_tool_wrote(project):
    await project.write("src/app", "one\n")
    await project.output("echo two >> src/app; chmod +x src/app; touch src/more")
    assert await project.file("src/app") == b"one\ntwo\n"


async def test_an_edit_of_the_same_size_in_the_same_second_is_committed(project):
    for digit in "123":
        assert (await project.run(f"echo {digit} > digit")).commit


async def test_a_command_that_times_out_is_stopped_and_committed(project):
    done = await project.run("echo begun | tee made; sleep 600", timeout=2)
    assert not done.ok and done.commit
    assert done.text.startswith("begun\n[Stopped: it timed out after 2 s.]")


async def test_no_call_gets_more_time_than_the_operator_allows(tmp_path):
    async with provide(tmp_path, command_timeout=0.2) as provider:
        done = await (await provider.project()).run("exec >&- 2>&-; sleep 600", timeout=600)
    assert "timed out after 0.2 s" in done.text


async def test_long_output_keeps_both_ends_and_endless_output_is_stopped(project):
    text = (await project.run("seq 100000")).text
    assert text.startswith("1\n2\n") and "100000\n[Exit" in text and "left out" in text
    assert len(text) < 34_000
    assert "printed more than 64 MiB" in (await project.run("yes")).text


async def test_the_limit_on_memory_is_for_all_processes_together(project):
    hold = "(head -c 90M /dev/zero; sleep {}) | tail -c 90M >/dev/null"
    assert (await project.run(hold.format(0.2))).ok
    done = await project.run(f"for n in 1 2 3; do {hold.format(600)} & done; wait")
    assert "more than 200 MiB of memory" in done.text


async def test_the_limit_on_processes_holds_and_is_for_each_command(provider):
    ours, theirs = await provider.project(), await provider.project()
    forty = "for n in $(seq 40); do sleep 600 & done"
    call = await theirs.held(before=forty)
    assert await ours.output(forty) == ""
    done = await ours.run("exec sh -c 'for n in $(seq 70); do sleep 600 & done'")
    assert "fork" in done.text
    theirs.release()
    await call


async def test_files_and_temporary_folders_have_a_size(project):
    for folder in ("/tmp", "/dev/shm"):
        assert "No space" in (await project.run(f"head -c 5M /dev/zero > {folder}/x")).text
    assert "at most 16 MiB" in (await project.run("mkdir out; head -c 17M /dev/zero > out/x")).text
    assert await project.output("wc -c < out/x; ls /tmp") == str(16 * 2**20)
    assert "not implemented" in (await project.run("LC_ALL=C ipcmk --shmem 4096")).text


@pytest.mark.parametrize(
    ("command", "timeout"), [("a\0b", None), ("#" * 100_001, None), ("true", 0)], ids=range(3)
)
async def test_an_unusable_command_is_refused(project, command, timeout):
    done = await project.run(command, timeout=timeout)
    assert not done.ok and "Exit status" not in done.text


async def test_no_process_outlives_its_call(project):
    sleepers = Sleepers()
    call = await project.held(before=sleepers.command)
    await until(lambda: sleepers.count() == 2)
    project.release()
    await call
    assert sleepers.count() == 0


async def test_a_cancelled_command_leaves_no_process_and_no_change(project):
    sleepers, head = Sleepers(), await project.head()
    mess = "echo x > notes.md; mkdir new; touch new/file; echo file > new/.gitignore"
    call = await project.held(before=f"{mess}; {sleepers.command}")
    await until(lambda: sleepers.count() == 2)
    call.cancel()
    await asyncio.wait([call])
    assert await project.output("ls; cat notes.md") == "notes.md\nout\nFirst notes."
    assert (sleepers.count(), await project.head()) == (0, head)


async def test_a_build_judges_the_head_and_keeps_only_ignored_files(provider):
    project = await provider.project("messy")
    head = await project.head()
    for _ in range(2):
        built = await provider.sandboxes.build(project.branch)
        assert (built.commit, built.status, built.output) == (head, "passed", "First notes.")
    assert await project.output("ls . out") == ".:\nnotes.md\nout\n\nout:\napp"
    assert await project.head() == head


async def test_a_template_without_a_build_has_none_to_run(project):
    assert (await project.sandboxes.build(project.branch)).status == "not_run"


async def test_the_default_template_builds_until_a_link_is_broken(provider):
    project = await provider.project("default")
    page = (await project.file("index.html")).decode()
    assert (page.count("<h1>"), page.count("</main>")) == (1, 1)
    good = '<a href="https://example.com/x">a</a> <a href="/?q#top">b</a> <a href=\'a%20b/\'>c</a>'
    await project.write("a b/index.html", '<link href="../style.css">')
    await project.act(EditFile("index.html", "</main>", f"{good}</main>"))
    assert (await provider.sandboxes.build(project.branch)).status == "passed"
    assert await project.output("ls dist") == "a b\nindex.html\nstyle.css"

    await project.write("about.html", '<p>\n<a href="index.html">Home</a> <img src="me.png">')
    await project.write("print.css", "p { background: url('paper.png') }")
    built = await provider.sandboxes.build(project.branch)
    assert built.status == "failed"
    assert "about.html:2: broken link: me.png does not exist" in built.output
    assert "print.css:1: broken link: paper.png" in built.output
