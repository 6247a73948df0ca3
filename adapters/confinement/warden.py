"""A program that starts one command, confined, and stays outside to end it with all that it started.

Its input is a line with the order, and ends when the Anima is done with the command or dies, however it dies. Its
standard error has a line of JSON for each thing that happens: `started` or `refused`, and then `ended`.
"""

import errno
import json
import os
import select
import shutil
import signal
import socket
import sys
import threading
import time
from contextlib import suppress
from typing import NamedTuple, NoReturn

from anima.adapters.confinement import attributes, kernel, syscalls
from anima.adapters.confinement.shared_memory import SharedMemory

DEVICES = ("/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom")


class Order(NamedTuple):
    argv: list[str]
    environment: dict[str, str]
    folder: str
    temporary: str
    confined: bool
    read: list[str]
    write: list[str]  # with no links in them
    network: bool
    version: int | None = None  # of Landlock; none: the kernel's


def main() -> None:
    order = Order(*json.loads(sys.stdin.readline()))
    kernel.adopt_orphans()
    ours, theirs = socket.socketpair()
    if not (pid := os.fork()):
        _become(order, theirs)
    theirs.close()
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # so that the output ends with the command's
    try:
        _, listeners, *_ = socket.recv_fds(ours, 1, 1)
        refusal = ours.makefile(errors="replace").read()  # it is closed as the command begins
        _tell(*(("refused", refusal) if refusal else ("started", pid)))
        for listener in listeners:
            threading.Thread(target=_serve, args=(listener, order.write), daemon=True).start()
        threading.Thread(target=_await, args=(pid,), daemon=True).start()
        sys.stdin.read()
    finally:
        _end_all(pid)
        remove_tree(order.temporary)


def _become(order: Order, warden: socket.socket) -> NoReturn:
    greeted = False
    try:
        os.setsid()
        os.chdir(order.folder)
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(1, 2)
        for ignored in (signal.SIGPIPE, signal.SIGXFSZ):  # by Python, and so by whatever it becomes
            signal.signal(ignored, signal.SIG_DFL)
        greeted = bool(socket.send_fds(warden, [b"."], _confine(order) if order.confined else []))
        os.execve(order.argv[0], order.argv, order.environment)
    except kernel.UnconfinableError as error:
        refusal = f"cannot be confined here: {error}"
    except (OSError, ValueError) as error:
        refusal = f"could not be started: {error}"
    finally:
        with suppress(BaseException):
            warden.sendall(b"." * (not greeted) + refusal.encode(errors="replace"))
        os._exit(1)


def _confine(order: Order) -> list[int]:
    version = order.version or kernel.landlock_version()
    try:
        kernel.restrict_files([*order.read, "/proc/self"], [*order.write, *DEVICES], version)
        listener = kernel.restrict_calls(order.network, version)
    except OSError as error:
        raise kernel.UnconfinableError(f"the kernel refused {error.strerror}") from error
    return [] if listener is None else [listener]


def _serve(listener: int, writable: list[str]) -> None:
    """Answers the calls that the filter holds, until the last process under it has gone."""
    shared = SharedMemory(listener, writable)
    (waiting := select.poll()).register(listener, select.POLLIN)
    while waiting.poll()[0][1] & select.POLLIN:
        with suppress(OSError):  # the caller was killed meanwhile
            held, error = kernel.next_held(listener), 0
            result: int | None = 0
            try:
                if held.name in syscalls.ATTRIBUTES:
                    attributes.change(held, writable)
                else:
                    result = shared.make(held)
            except (OSError, OverflowError) as failure:
                error = getattr(failure, "errno", None) or errno.EFAULT
            kernel.answer(listener, held, result, error)


def _await(pid: int) -> None:
    """It is not collected yet, so that its id still means its group."""
    with suppress(OSError):
        if ended := os.waitid(os.P_PID, pid, os.WEXITED | os.WNOWAIT):
            _tell("ended", ended.si_status if ended.si_code == os.CLD_EXITED else -ended.si_status)


def _tell(what: str, value: int | str) -> None:
    os.write(2, f"{json.dumps({what: value})}\n".encode())


def _end_all(pid: int) -> None:
    for kill in (os.killpg, os.kill):
        with suppress(ProcessLookupError, PermissionError):
            kill(pid, signal.SIGKILL)
    with suppress(ChildProcessError):  # none is left
        os.waitpid(pid, 0)
        while True:
            if not os.waitpid(-1, os.WNOHANG)[0]:
                import psutil  # slow to import, and seldom needed

                for child in psutil.Process().children(recursive=True):
                    with suppress(psutil.Error):
                        child.kill()
                time.sleep(0.005)


def remove_tree(path: str | os.PathLike[str]) -> None:
    """Also where a command has taken its owner's rights away. No link is followed."""
    if os.path.lexists(path):
        os.chmod(path, 0o700)  # noqa: PTH101
        for _, names, _, folder in os.fwalk(path):
            for name in names:
                with suppress(OSError, NotImplementedError, ValueError):
                    os.chmod(name, 0o700, dir_fd=folder, follow_symlinks=False)
        shutil.rmtree(path)


if __name__ == "__main__":
    main()
