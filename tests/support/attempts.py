"""A script for a confined command: makes each attempt that it is given, and prints which of them worked."""

import ctypes
import fcntl
import json
import os
import resource
import socket
import subprocess
import sys
from pathlib import Path

libc = ctypes.CDLL(None, use_errno=True)


def system_call(*arguments):
    if libc.syscall(*arguments) < 0:
        raise OSError(ctypes.get_errno(), "")


def send(family, kind, address):
    with socket.socket(family, kind) as opened:
        opened.connect(address)


def attempt(expression):
    modules = {"fcntl": fcntl, "os": os, "resource": resource, "socket": socket, "subprocess": subprocess, "Path": Path}
    try:
        eval(expression, globals() | modules)
    except (OSError, subprocess.CalledProcessError):
        return False
    return True


print(json.dumps([each for each in sys.argv[1:] if attempt(each)]))
