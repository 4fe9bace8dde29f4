"""`wakeline prompt`: a past request to the model, rebuilt from the log, or how two differ."""

import difflib
from argparse import Namespace

from wakeline.commands.connection import connect
from wakeline.commands.terminal import as_json, print_patch, report
from wakeline_schemas.views import ReplayedPrompt


def run(arguments: Namespace) -> int:
    client = connect(arguments)
    positions = [arguments.at] if arguments.diff is None else [arguments.diff, arguments.at]
    replays = [client.prompt(arguments.agent, at=at, head=arguments.head) for at in positions]
    if arguments.diff is None:
        print(_text(replays[0]), flush=True)
    else:
        _print_difference(*replays)
    for replay in replays:
        at, verdict = replay.at, "matches" if replay.verified else "does NOT match"
        report(f"The request at {at} {verdict} the hash that was stored when it was sent.")
    return 0 if all(replay.verified for replay in replays) else 1


def _print_difference(old: ReplayedPrompt, new: ReplayedPrompt) -> None:
    lines = _text(old).split("\n"), _text(new).split("\n")
    names = f"request at {old.at}", f"request at {new.at}"
    print_patch(difflib.unified_diff(*lines, *names, lineterm=""))


def _text(replay: ReplayedPrompt) -> str:
    return as_json(replay.request, indent=2)
