"""A command sees its project and the system's programs, and leaves nothing that misleads git."""

import os
import shutil
import socket

import pytest

from tests.contract.sandboxes.providers import TOKEN, provide
from wakeline_infra.sandbox.port import EditFile, ListFiles, ReadFile, SearchFiles, WriteFile


@pytest.fixture
def secret(tmp_path):
    (file := tmp_path / "secret").write_text("swordfish\n")
    return file


async def test_a_command_sees_no_other_project_and_none_of_the_services_files(provider, secret):
    ours, theirs = await provider.project(), await provider.project()
    await theirs.write("their-plans.txt")
    await ours.fork("fork").write("their-plans.txt")
    hidden = [theirs.disk, theirs.home, ours.home, provider.folder / "wakeline.toml", secret]
    assert all(path.exists() for path in hidden)
    assert await ours.output("".join(f"[ -e {p} ] && echo {p}; " for p in hidden) + "true") == ""
    search = "find / -path /usr -prune -o -name their-plans.txt -print 2>/dev/null; true"
    assert await ours.output(search) == ""
    assert await ours.output("ls -A /project /tmp") == "/project:\n.gitignore\nnotes.md\n\n/tmp:"
    top = set((await ours.output("ls /")).split())
    assert top <= {"bin", "dev", "etc", "lib", "lib32", "lib64", "proc", "project", "sbin"} | {
        "tmp",
        "usr",
    }
    assert not {"shadow", "ssh", "environment"} & set((await ours.output("ls /etc")).split())


@pytest.mark.parametrize("remote", [False, True], ids=["embedded", "service"])
async def test_a_command_sees_none_of_the_services_variables(tmp_path, monkeypatch, remote):
    monkeypatch.setenv("A_MODELS_KEY", "swordfish")
    async with provide(tmp_path, remote, {"A_MODELS_KEY": "swordfish"}) as provider:
        project = await provider.project()
        seen = await project.output(r"env; cat /proc/[0-9]*/{environ,cmdline} | tr '\0' '\n'; true")
    assert "HOME=/tmp" in seen
    assert "swordfish" not in seen and TOKEN not in seen and str(tmp_path) not in seen


async def test_a_command_sees_no_process_of_another_project(provider):
    ours, theirs = await provider.project(), await provider.project()
    call = await theirs.held(before=": their-command")
    assert "their-command" not in await ours.output("cat /proc/[0-9]*/cmdline; true")
    theirs.release()
    await call


async def test_a_toolchain_is_read_only_and_the_services_folders_in_it_are_covered(tmp_path):
    (tools := tmp_path / "tools" / "bin").mkdir(parents=True)
    (tools / "greet").write_text("#!/bin/sh\necho hello\n")
    (tools / "greet").chmod(0o755)
    tools.chmod(0o777)
    service = tools.parent / "service"
    async with provide(service, toolchains=[str(tools.parent)]) as provider:
        project = await provider.project()
        assert await project.output(f"greet; find {service} -type f") == "hello"
        for folder in (tools, service, "", "/dev"):
            assert "Read-only" in (await project.run(f"touch {folder}/new")).text


async def test_a_command_has_no_privilege(project):
    assert await project.output("grep CapEff /proc/self/status") == "CapEff:\t0000000000000000"
    assert not (await project.run("unshare --user true")).ok
    await project.run("touch mine")
    assert (project.disk / "files" / "mine").stat().st_uid != 0


async def test_only_a_template_that_allows_it_has_a_network(provider):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        connect = f"echo hello > /dev/tcp/127.0.0.1/{listener.getsockname()[1]}"
        assert "refused" in (await (await provider.project()).run(connect)).text
        assert (await (await provider.project("online")).run(connect)).ok


async def test_no_path_or_link_leads_a_file_tool_outside(project, secret):
    upwards = os.path.relpath(secret, project.disk / "files")
    links = (
        f"ln -s {secret} link; ln -s {secret.parent} folder; ln -s {upwards} up; ln -s loop loop"
    )
    await project.run(f"{links}; ln -s /project/notes.md inside")
    for path in (str(secret), upwards, "link", "folder/secret", "up", "loop", "../index", ".git/x"):
        for action in (
            ReadFile(path),
            WriteFile(path, "gone"),
            EditFile(path, "sword", "gone"),
            ListFiles(path),
            SearchFiles("sword", path),
        ):
            done = await project.act(action)
            assert not done.ok and "swordfish" not in done.text, action
    assert (await project.act(SearchFiles("swordfish"))).text == "No matches."
    assert await project.file("link") == os.fsencode(secret)
    assert "First notes." in (await project.act(ReadFile("inside"))).text
    assert secret.read_text() == "swordfish\n"


async def test_a_folder_that_became_a_link_is_not_followed(project, secret):
    first = await project.write("folder/secret", "ours\n")
    await project.run(f"rm -r folder; ln -s {secret.parent} folder")
    assert await project.paths() == [".gitignore", "folder", "notes.md"]
    await project.sandboxes.restore(project.branch, first.commit, "back")
    assert await project.output("cat folder/secret") == "ours"
    assert secret.read_text() == "swordfish\n"


async def test_git_obeys_nothing_that_a_command_wrote(provider, project, tmp_path):
    other, mark = await provider.project(), tmp_path / "mark"
    done = await project.run(f"""
        for folder in . nested; do
            mkdir -p $folder/.git/{{hooks,objects,refs}}
            echo 'ref: refs/heads/main' > $folder/.git/HEAD
            printf '[core]\\nfsmonitor = touch {mark}\\n' > $folder/.git/config
            printf '[filter "f"]\\nclean = touch {mark}\\n' >> $folder/.git/config
            printf '#!/bin/sh\\ntouch {mark}\\n' > $folder/.git/hooks/pre-push
            chmod +x $folder/.git/hooks/pre-push
        done
        printf 'a\\r\\n' > nested/file
        echo '* filter=f text eol=lf working-tree-encoding=UTF-16 -diff' > .gitattributes
        mkdir pointer pipes; echo 'gitdir: {other.home}' > pointer/.git; touch pointer/file
        mkfifo pipes/.gitignore pipes/.gitattributes pipe; ln -s pipe .gitmodules
    """)
    assert done.ok and "nested/.git" in done.text
    kept = [".gitattributes", ".gitignore", "nested/file", "notes.md", "pointer/file"]
    assert await project.paths() == kept
    assert await project.file("nested/file") == b"a\r\n"
    assert not (await project.act(ReadFile("pipe"))).ok
    assert not mark.exists()


async def test_locked_deep_and_oddly_named_files_do_not_jam_a_sandbox(project):
    done = await project.run(
        r"mkdir a; echo x > a/b; touch $'\xff\n'; chmod 0 a/b a; "
        "mkdir -p out/$(printf 'd/%.0s' $(seq 2500)); chmod 0 ."
    )
    assert done.ok and await project.file("a/b") == b"x\n"
    assert "a/b" in (await project.act(ListFiles())).text
    await project.sandboxes.erase(project.name)
    assert not project.disk.exists()


@pytest.mark.parametrize("broken", [False, True], ids=["missing", "broken"])
async def test_without_isolation_no_command_runs_but_files_can_be_edited(tmp_path, broken):
    (programs := tmp_path / "bin").mkdir()
    (programs / "git").symlink_to(shutil.which("git"))
    if broken:
        (programs / "bwrap").write_text("#!/bin/sh\necho 'bwrap: No permissions' >&2; exit 1\n")
        (programs / "bwrap").chmod(0o755)
    async with provide(tmp_path, environ={"PATH": str(programs)}) as provider:
        project = await provider.project("default")
        done = await project.run(f"touch {tmp_path}/ran")
        built = await provider.sandboxes.build(project.branch)
        assert (await project.write("page.html")).commit
    assert not done.ok and "apt install bubblewrap" in done.text
    assert ("No permissions" in done.text) == broken
    assert (built.status, built.output) == ("not_run", done.text)
    assert not (tmp_path / "ran").exists()
