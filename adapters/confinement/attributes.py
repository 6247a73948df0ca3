"""Sets the mode and times of a file for a confined command, if it may write there. Landlock would let it set any."""

import ctypes
import errno
import os
import select
from collections.abc import Sequence
from contextlib import ExitStack, suppress

from anima.adapters.confinement import kernel
from anima.adapters.confinement.syscalls import AT_FDCWD

NO_FOLLOW = 0x100
LONGEST_PATH, TWO_TIMES = 4096, 32


def serve(listener: int, writable: Sequence[str]) -> None:
    """Until the last process under the filter has gone."""
    (waiting := select.poll()).register(listener, select.POLLIN)
    while waiting.poll()[0][1] & select.POLLIN:
        with suppress(OSError):  # the caller was killed meanwhile
            held = kernel.next_held(listener)
            try:
                _change(held, writable)
                error = 0
            except (OSError, OverflowError) as failure:
                error = getattr(failure, "errno", None) or errno.EFAULT
            kernel.answer(listener, held, error)


def _change(held: kernel.Held, writable: Sequence[str]) -> None:
    """The file is opened once, and that is what is checked and changed, so nothing can be swapped in between."""
    match held.name, held.arguments:
        case "chmod", (address, value, *_):
            folder, flags = AT_FDCWD, 0
        case "fchmod", (folder, value, *_):
            address, flags = 0, 0
        case name, (folder, address, value, flags, *_):
            flags *= name != "fchmodat"
    folder, process = ctypes.c_int(folder).value, f"/proc/{held.pid}"
    with ExitStack() as stack:
        try:
            memory = stack.enter_context(open(f"{process}/mem", "rb", 0)).fileno()  # noqa: PTH123
        except PermissionError:
            return  # a system that forbids all tracing, where `git` would stop if the call failed
        path = os.fsdecode(os.pread(memory, LONGEST_PATH, address).partition(b"\0")[0]) if address else ""
        start = f"{process}/cwd" if folder == AT_FDCWD else f"{process}/fd/{folder}"
        if path.startswith("/proc/self/"):
            path = process + path.removeprefix("/proc/self")
        whole = path if path.startswith("/") else f"{start}/{path}" if path else start
        opened = os.open(whole, os.O_PATH | os.O_NOFOLLOW * bool(path and flags & NO_FOLLOW))
        stack.callback(os.close, opened)
        file = f"/proc/self/fd/{opened}"
        if not f"{os.readlink(file)}/".startswith(tuple(f"{each}/" for each in writable)):  # noqa: PTH115
            raise OSError(errno.EACCES, "")
        if held.name == "utimensat":
            kernel.set_times(file, os.pread(memory, TWO_TIMES, value).ljust(TWO_TIMES, b"\0") if value else None)
        else:
            os.chmod(file, value & 0o1777)  # noqa: PTH101  (nothing is made to run as its owner)
