"""What a model is told when it lists, reads, searches, writes and edits."""

import pytest

from wakeline_infra.sandbox.port import (
    EditFile,
    ListFiles,
    ReadFile,
    RunCommand,
    SearchFiles,
    WriteFile,
)


async def refusal(project, action):
    done = await project.act(action)
    assert (done.ok, done.commit) == (False, None)
    return done.text


async def test_a_written_file_is_a_commit_that_the_result_names(project):
    done = await project.write("src/naïve *.txt", "one\ntwo\n")
    assert done.ok and done.commit in done.text
    assert await project.file("src/naïve *.txt") == b"one\ntwo\n"
    again = await project.write("/project/src/naïve *.txt", "one\ntwo\n")
    assert (again.ok, again.commit) == (True, None)


async def test_a_long_file_is_read_in_numbered_parts(project):
    await project.write("long", "".join(f"line {n}\n" for n in range(1, 2501)))
    first = (await project.act(ReadFile("long"))).text
    assert first.startswith("     1\tline 1\n") and "set start_line to 2001" in first
    assert (await project.act(ReadFile("long", 2500, 5))).text == "  2500\tline 2500"
    assert "ends at line 2500" in await refusal(project, ReadFile("long", 2501))
    assert "1 or more" in await refusal(project, ReadFile("long", 0))


async def test_what_cannot_be_read_or_written_says_why(project):
    await project.run(r"printf 'a\0b' > logo.png; mkdir src out; head -c 9M /dev/zero > out/big")
    assert "binary" in await refusal(project, ReadFile("logo.png"))
    assert "is a folder" in await refusal(project, ReadFile("src"))
    assert "'notes.md'" in await refusal(project, ReadFile("note.md"))
    assert "8 MiB" in await refusal(project, ReadFile("out/big"))
    assert "is a folder" in await refusal(project, WriteFile("src", ""))
    assert "is a file" in await refusal(project, WriteFile("notes.md/inner", ""))
    assert "too long" in await refusal(project, WriteFile("n" * 300, ""))
    assert "NUL" in await refusal(project, WriteFile("a\0b", ""))
    assert "git cannot store" in await refusal(project, WriteFile("git~1/x", ""))
    deep = "$(printf 'd/%.0s' $(seq 600))"
    assert "over 1024 bytes" in await refusal(project, RunCommand(f"mkdir -p {deep}; : > {deep}x"))
    assert (await project.write("fine")).commit


async def test_an_edit_needs_text_that_is_there_once(project):
    await project.write("app.py", "a = 1\nb = 1\n    return a\n")
    assert "lines 1 and 2" in await refusal(project, EditFile("app.py", "= 1", "= 2"))
    assert "3\t    return a" in await refusal(project, EditFile("app.py", "\treturn a", "pass"))
    assert "empty" in await refusal(project, EditFile("app.py", "", "x"))
    done = await project.act(EditFile("app.py", "= 1", "= 2", replace_all=True))
    assert "2 places" in done.text and "2\tb = 2" in done.text
    assert await project.file("app.py") == b"a = 2\nb = 2\n    return a\n"


async def test_an_edit_keeps_crlf_and_bytes_that_are_not_utf8(project):
    await project.run(r"printf 'caf\351\r\none\r\ntwo\r\n' > old.txt")
    assert "CRLF" in (await project.act(ReadFile("old.txt"))).text
    assert (await project.act(EditFile("old.txt", "one\ntwo", "1\n2\n3"))).ok
    assert await project.file("old.txt") == b"caf\xe9\r\n1\r\n2\r\n3\r\n"


async def test_listing_and_searching_leave_ignored_files_out_unless_asked(project):
    await project.run("mkdir src out; echo 'Needle 1' > src/a; echo 'needle 2' > out/b")
    listed = (await project.act(ListFiles())).text
    assert listed == ".gitignore\nnotes.md\nsrc/a\n[Ignored, so not committed: out/]"
    assert (await project.act(ListFiles("out"))).text == "out/b"
    found = await project.act(SearchFiles("needle [0-9]+", ignore_case=True))
    assert found.text == "src/a:1:Needle 1"
    assert (await project.act(SearchFiles("needle", "out"))).text == "out/b:1:needle 2"
    assert (await project.act(SearchFiles("--help"))).text == "No matches."
    assert "regular expression" in await refusal(project, SearchFiles("a("))
    assert "does not exist" in await refusal(project, ListFiles("absent"))


async def test_long_listings_and_searches_say_how_to_narrow_them(project):
    await project.run("mkdir many; for n in $(seq 450); do echo hit > many/$n; done")
    assert "many/ (450 files)" in (await project.act(ListFiles())).text
    assert "more matches" in (await project.act(SearchFiles("hit"))).text


@pytest.mark.parametrize(
    ("command", "told"),
    [
        ("mkdir deps; cd deps; touch $(seq 501)", "502 files, and the limit is 500"),
        ("head -c 3M /dev/zero > deps", "the limit is 2 MiB"),
    ],
)
async def test_a_commit_that_is_too_large_is_undone(project, command, told):
    done = await project.run(f"echo changed > notes.md; {command}")
    assert (done.ok, done.commit) == (False, None)
    assert told in done.text and "'deps'" in done.text
    assert await project.output("ls; cat notes.md") == "notes.md\nFirst notes."
