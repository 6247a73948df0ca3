"""Run in a fresh network namespace: serves a file, sends one task, and prints what happened as JSON."""

import fcntl
import json
import socket
import struct
import subprocess
import sys
from pathlib import Path

import psutil

SIOCSIFFLAGS, IFF_UP = 0x8914, 1


def unroutable():
    """How often anything here tried an address but loopback, since there is no route to any other."""
    lines = Path("/proc/net/snmp").read_text().splitlines()
    four = dict(zip(*(line.split() for line in lines if line.startswith("Ip:")), strict=True))
    table = Path("/proc/net/snmp6")
    six = dict(map(str.split, table.read_text().splitlines())) if table.exists() else {}
    return int(four["OutNoRoutes"]) + int(six.get("Ip6OutNoRoutes", 0))


def main(command, file):
    def anima(*arguments):
        done = subprocess.run([command, *arguments, "--json"], stdout=subprocess.PIPE, check=True, timeout=400)
        return json.loads(done.stdout)

    with socket.socket() as control:
        fcntl.ioctl(control, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
    seen = {}
    try:
        up = psutil.Process(anima("up", file, "embedder=minilm", "--detach")["pid"])
        seen["result"] = anima("task", "ren", "Say only the word hello.")
        processes = [up, *up.children(recursive=True)]
        seen["listening"] = [each.laddr.ip for each in psutil.net_connections("tcp") if each.status == "LISTEN"]
    finally:
        seen["down"] = anima("down")
    seen["left"] = [each.cmdline() for each in processes if each.is_running() and each.status() != "zombie"]
    print(json.dumps(seen | {"unroutable": unroutable()}))


if __name__ == "__main__":
    main(*sys.argv[1:])
