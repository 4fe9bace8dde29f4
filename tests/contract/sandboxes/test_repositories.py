"""The repository is the truth, whatever happens to a sandbox."""

import asyncio
import subprocess

import pytest

from tests.contract.sandboxes.providers import git, provide
from tests.contract.waiting import settled, until
from wakeline_infra.sandbox.port import Branch, Changed, File
from wakeline_schemas.errors import Conflict, Invalid, NotFound, Unavailable


def delete(path):
    subprocess.run(["rm", "-rf", path.resolve()], capture_output=True)


async def test_a_project_begins_as_its_template_and_creating_it_again_changes_nothing(project):
    overview = await project.sandboxes.attach(project.branch)
    assert (overview.paths, overview.file_count) == ([".gitignore", "notes.md"], 2)
    assert overview.context == {"notes.md": "First notes.\n"}
    done = await project.write("page")
    await asyncio.gather(*(project.sandboxes.create(project.name, "default") for _ in range(2)))
    assert git(project.home, "rev-list", "main").split() == [done.commit, overview.commit]


async def test_unusable_names_are_refused(project):
    sandboxes = project.sandboxes
    for call in (
        sandboxes.create("../up", "plain"),
        sandboxes.create("fine", "absent"),
        sandboxes.erase(""),
        sandboxes.erase(project.name, "main"),
        sandboxes.erase(project.name, ".."),
        sandboxes.attach(Branch(project.name, "--all", "plain")),
        sandboxes.files(Branch(project.name, "a:b", "plain"), "", 1),
    ):
        with pytest.raises(Invalid):
            await call
    for commit in ("0" * 40, "main", "--output=x"):
        with pytest.raises(NotFound, match="no commit"):
            await sandboxes.diff(project.branch, commit, None)
    for path in ("absent", "", ".", "../x", "/notes.md", "*", "a\0"):
        with pytest.raises(NotFound, match="no file"):
            await project.file(path)


async def test_history_can_be_read_while_a_command_runs(project, tmp_path):
    sandboxes, branch, first = project.sandboxes, project.branch, await project.head()
    done = await project.run("mkdir a; echo 1 > a/b; echo 22 > a.b; echo Later. > notes.md")
    assert await sandboxes.changed(branch, first) == Changed(
        done.commit, ["a.b", "a/b", "notes.md"], 3
    )
    call = await project.held(before="echo Unfinished. > notes.md")
    assert await sandboxes.files(branch, ".gitignore", 2) == [File("a.b", 3), File("a/b", 2)]
    assert await project.file("notes.md") == b"Later.\n"
    assert await project.file("notes.md", first) == b"First notes.\n"
    assert b"-First notes.\n+Later.\n" in await sandboxes.diff(branch, None, None)
    (tmp_path / "bundle").write_bytes(await sandboxes.bundle(project.name))
    project.release()
    await call
    git(tmp_path, "clone", "bundle", "clone")
    assert (tmp_path / "clone" / "notes.md").read_text() == "Later.\n"


async def test_a_repeated_key_finds_its_commit_and_runs_nothing(project, tmp_path):
    first = await project.run("echo again >> log; false", key="call 1")
    await project.write("later")
    assert await project.run("echo again >> log; false", key="call 1") == first
    async with provide(tmp_path, repositories=str(project.home.parent)) as second:
        found = await project.through(second).run("echo again >> log; false", key="call 1")
    assert (found.ok, found.commit) == (False, first.commit)
    assert await project.file("log") == b"again\n"


async def test_a_repeat_that_arrives_meanwhile_gets_the_first_calls_result(project):
    first = await project.held(after="echo ran | tee -a out/log", key="once")
    repeat = asyncio.create_task(project.run("echo ran | tee -a out/log", key="once"))
    await project.paths()
    project.release()
    assert await first == await repeat
    assert await project.output("cat out/log") == "ran"


@pytest.mark.parametrize("part", ["files", "files/notes.md", "index", ".", "..", "../.mirror"])
async def test_a_deleted_sandbox_is_rebuilt(project, part):
    await project.write("page")
    delete(project.disk / part)
    assert await project.output("ls") == "notes.md\npage"


async def test_a_damaged_sandbox_is_rebuilt(project):
    await project.write("page")
    (project.disk / "index").write_text("Not an index.")
    assert await project.output("ls") == "notes.md\npage"


@pytest.mark.parametrize("read", ["head", "paths"])
async def test_a_damaged_mirror_is_fetched_again_by_whatever_reads_it(project, read):
    await project.write("page")
    mirror, before = project.disk.parent / ".mirror", await getattr(project, read)()
    tree = git(mirror, "rev-parse", f"{await project.head()}:").strip()
    (loose := mirror / "objects" / tree[:2] / tree[2:]).unlink()
    loose.touch()
    assert await getattr(project, read)() == before


@pytest.mark.parametrize("part", ["files", ".", ".."])
async def test_a_sandbox_that_is_deleted_during_a_call_commits_nothing(project, part):
    head = await project.head()
    call = await project.held(key="once")
    delete(project.disk / part)
    with pytest.raises(Unavailable):
        await call
    assert await project.head() == head
    assert (await project.run("touch page", key="once")).commit


async def test_a_command_may_delete_every_file(project):
    assert (await project.run("rm notes.md .gitignore")).commit
    assert await project.paths() == []
    assert (await project.write("page")).commit


async def test_what_a_user_pushes_is_built_upon_and_never_overwritten(project, tmp_path):
    call = await project.held(after="touch ours", key="once")
    git(tmp_path, "clone", project.home, ".")
    (tmp_path / "theirs").touch()
    git(tmp_path, "update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},module", "theirs")
    git(tmp_path, "commit", "-m", "Add a file and a submodule")
    git(tmp_path, "push")
    project.release()
    with pytest.raises(Unavailable):
        await call
    await project.run("touch ours", key="once")
    assert await project.paths() == [".gitignore", "notes.md", "ours", "theirs"]
    assert "module" in git(project.home, "ls-tree", "main")


async def test_restoring_adds_a_commit_with_the_old_files(project):
    sandboxes, branch = project.sandboxes, project.branch
    one = (await project.write("one")).commit
    two = (await project.write("two")).commit
    restored = await sandboxes.restore(branch, one, "revert")
    assert git(project.home, "rev-list", "main").split()[:3] == [restored, two, one]
    assert await project.output("ls") == "notes.md\none"
    assert await sandboxes.restore(branch, one, "no difference") == restored
    three = (await project.write("three")).commit
    assert await sandboxes.restore(branch, one, "revert") == three
    await sandboxes.restore(branch, None, "to the beginning")
    assert await project.paths() == [".gitignore", "notes.md"]


async def test_files_that_only_a_reverted_commit_ignored_are_not_committed_later(project):
    await project.run("echo deps >> .gitignore; mkdir deps; touch deps/large")
    await project.sandboxes.restore(project.branch, None, "revert")
    await project.write("page")
    assert await project.paths() == [".gitignore", "notes.md", "page"]


async def test_a_fork_has_a_branch_of_its_own_and_erasing_it_erases_its_commits(project):
    shared = await project.write("shared", key="call 1")
    fork = project.fork("forks/one", shared.commit)
    own = await fork.write("own", key="call 1")
    assert await fork.paths() == [".gitignore", "notes.md", "own", "shared"]
    assert await project.fork("fresh").paths() == [".gitignore", "notes.md"]
    assert await project.head() == shared.commit
    for _ in range(2):
        await project.sandboxes.erase(project.name, "forks/one")
    objects = git(project.home, "cat-file", "--batch-all-objects", "--batch-check")
    assert shared.commit in objects and own.commit not in objects
    assert not list(project.disk.parent.rglob("own"))
    with pytest.raises(NotFound):
        await project.file("own", own.commit)


async def test_a_new_branch_is_checked_out_only_for_its_first_action(project):
    fork = project.fork("fork")
    assert await fork.head() == git(project.home, "rev-parse", "fork").strip()
    assert not fork.disk.exists()
    assert await fork.output("ls") == "notes.md"


async def test_branches_work_at_once(project):
    forks = [project.fork(f"fork{n}") for n in range(4)]
    await asyncio.gather(*(fork.write(name) for fork in forks for name in (fork.branch.name, "b")))
    for fork in forks:
        assert await fork.paths() == [".gitignore", "b", fork.branch.name, "notes.md"]


async def test_erasing_a_project_stops_its_command_and_leaves_nothing(project):
    call = await project.held()
    await asyncio.gather(*(settled(project.sandboxes.erase, project.name) for _ in range(2)))
    with pytest.raises(Unavailable):
        await call
    for later in (project.head(), project.write("page"), project.paths()):
        with pytest.raises(NotFound) as refusal:
            await later
        assert refusal.value.code == "repository_not_found"
    await project.sandboxes.erase(project.name, "fork")
    assert not list(project.provider.folder.glob(f"*/**/*{project.name}*"))


async def test_an_idle_sandbox_is_removed_and_comes_back(tmp_path):
    async with provide(tmp_path, idle_timeout=0.2) as provider:
        project = await provider.project()
        await project.write("page")
        await until(lambda: not list((tmp_path / "data" / "sandboxes").iterdir()))
        assert await project.output("ls") == "notes.md\npage"


async def test_nothing_is_needed_until_a_project_is_used(tmp_path):
    async with provide(tmp_path, environ={"PATH": str(tmp_path)}) as provider:
        assert not (tmp_path / "data").exists()
        with pytest.raises(Conflict, match="apt install git"):
            await provider.project()
