"""What a command can see and do, as the arguments of bubblewrap.

A root that has lost its capabilities still owns `/dev/null` and much of `/proc`, and no limit on
processes binds it. So under root there are two stages. The first gathers the folders, which only
root may be able to reach, and becomes a user who owns nothing. The second is what any user runs.
"""

import os
import shutil
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Final

from wakeline_infra.sandbox.paths import PROJECT
from wakeline_infra.sandbox.programs import SYSTEM_PATH
from wakeline_infra.sandbox.syscalls import syscall_filter
from wakeline_schemas.errors import Conflict
from wakeline_schemas.limits import MIB
from wakeline_schemas.settings.sandbox import SandboxSettings

STRANGER: Final = 65532  # the user and group of root's commands

Descriptor = Callable[[bytes], str]  # of a file with these bytes, which bubblewrap inherits

_SYSTEM: Final = ("usr", "bin", "sbin", "lib", "lib32", "lib64")
_ETC: Final = (
    "alternatives ld.so.cache localtime os-release protocols services mime.types fonts "
    "ssl/certs ssl/cert.pem ssl/openssl.cnf ca-certificates pki/tls/certs pki/ca-trust "
    "crypto-policies java java-* maven/m2.conf maven/logging"
)
_WRITTEN: Final = {
    "passwd": "builder:x:1000:1000::/tmp:/bin/sh\n",
    "group": "builder:x:1000:\n",
    "hosts": "127.0.0.1 localhost sandbox\n::1 localhost\n",
}
_STAGE: Final = "/tmp/root"
# The shell is process 1, so when bubblewrap sees it end, the kernel has ended all the others.
_INIT: Final = ("--die-with-parent", "--as-pid-1", "--", "/bin/sh", "-c")
# The dot tells that isolation is in place, and that whatever follows is the command's.
_START: Final = 'echo 1000 >/proc/self/oom_score_adj; printf .; exec 2>&1; "$@"; exit'


def no_isolation(reason: str) -> Conflict:
    return Conflict(
        "no_isolation",
        f"Commands cannot run, because they cannot be isolated: {reason} The operator must install "
        "bubblewrap 0.8 or later and util-linux (`apt install bubblewrap util-linux`), on Linux "
        "with unprivileged user namespaces allowed. Files can still be read and edited.",
    )


class Isolation:
    def __init__(
        self, settings: SandboxSettings, private: Iterable[Path], search_path: str
    ) -> None:
        self._settings = settings
        self._toolchains = [Path(os.path.normpath(each)) for each in settings.toolchains]
        self._private = [*private, Path("/usr/local/etc")]
        self._search_path = search_path

    def arguments(
        self, files: Path, command: str, network: bool, report: int, descriptor: Descriptor
    ) -> list[str]:
        """The outermost bubblewrap writes the id of its process 1 to `report`."""
        bwrap = _program("bwrap", self._search_path)
        first = [bwrap, "--info-fd", str(report)]
        confined = self._confined(command, network, descriptor)
        if os.geteuid() != 0:
            return [*first, *self._view("", files, network, descriptor), *confined]
        return [
            *(*first, "--unshare-pid", "--dev-bind", "/", "/", "--proc", "/proc"),
            # A user may mount a /proc only if one is in full view.
            *("--tmpfs", "/tmp", "--bind", "/proc", "/tmp/proc", "--ro-bind", bwrap, "/tmp/bwrap"),
            *self._view(_STAGE, files, network, descriptor),
            *(*_INIT, '"$@"; exit', "sh", _program("setpriv")),
            *(f"--reuid={STRANGER}", f"--regid={STRANGER}", "--clear-groups", "--inh-caps=-all"),
            *("/tmp/bwrap", "--bind", _STAGE, "/", *confined),
        ]

    def _view(self, root: str, files: Path, network: bool, descriptor: Descriptor) -> list[str]:
        view = ["--dir", f"{root}/proc", "--dir", f"{root}/dev", *self._scratch(f"{root}/tmp")]
        shown = list(self._toolchains)
        for path in (Path("/", name) for name in _SYSTEM):
            if path.is_symlink():
                view += ["--symlink", str(path.readlink()), f"{root}{path}"]
            elif path.exists():
                shown.append(path)
        for pattern in _ETC.split() + ["resolv.conf"] * network:
            shown += [path for path in Path("/etc").glob(pattern) if path.exists()]
        view += ["--dir", f"{root}/etc"]
        for name, text in _WRITTEN.items():
            view += ["--perms", "0644", "--file", descriptor(text.encode()), f"{root}/etc/{name}"]

        real = {path: path.resolve() for path in shown}
        covered = {
            path / private.relative_to(source)
            for private in (each.resolve() for each in self._private if each.is_dir())
            for path, source in real.items()
            if private.is_relative_to(source)
        }
        # From the outside in, so that a toolchain inside a private folder is still shown.
        for path in sorted({*shown, *covered}):
            how = ["--tmpfs"] if path in covered else ["--ro-bind", str(path)]
            view += ["--dir", f"{root}{path.parent}", *how, f"{root}{path}"]
        for path in covered:
            view += ["--remount-ro", f"{root}{path}"]
        return [*view, "--bind", str(files), f"{root}{PROJECT}"]

    def _confined(self, command: str, network: bool, descriptor: Descriptor) -> list[str]:
        settings = self._settings
        if (forbidden := syscall_filter()) is None:
            raise no_isolation("only Linux on x86-64 and ARM64 is supported.")
        environment = {
            "PATH": ":".join([*(f"{each}/bin" for each in self._toolchains), SYSTEM_PATH]),
            "HOME": "/tmp",
            "USER": "builder",
            "LANG": "C.UTF-8",
            "TERM": "dumb",
            "CI": "true",
        }
        return [
            *("--unshare-all", "--unshare-user", "--disable-userns", *["--share-net"] * network),
            *("--uid", "1000", "--gid", "1000", "--hostname", "sandbox", "--new-session"),
            *("--cap-drop", "ALL", "--seccomp", descriptor(forbidden), "--proc", "/proc"),
            *("--dev", "/dev", *self._scratch("/dev/shm")),
            *("--remount-ro", "/dev", "--remount-ro", "/", "--chdir", PROJECT, "--clearenv"),
            *(each for pair in environment.items() for each in ("--setenv", *pair)),
            # Set inside the user namespace, the limit on processes counts only those in it.
            *(*_INIT, _START, "sh", _program("prlimit"), f"--nproc={settings.processes + 1}"),
            *(f"--fsize={settings.file_mb * MIB}", "--core=0", "--"),
            *(shutil.which("bash", path=SYSTEM_PATH) or "/bin/sh", "-c", "--", command),
        ]

    def _scratch(self, path: str) -> list[str]:
        return ["--perms", "1777", "--size", str(self._settings.tmp_mb * MIB), "--tmpfs", path]


def _program(name: str, search_path: str = SYSTEM_PATH) -> str:
    if (found := shutil.which(name, path=search_path)) is None:
        raise no_isolation(f"`{name}` was not found.")
    return os.path.realpath(found)
