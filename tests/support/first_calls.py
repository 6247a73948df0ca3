"""Run in a fresh network namespace: makes a first call to each vendor, and prints what else it tried to reach."""

import asyncio
import fcntl
import json
import os
import socket
import struct
import sys

from support.offline import IFF_UP, SIOCSIFFLAGS, unroutable

looked_up = set()


async def main():
    from anima.adapters.models.catalogue import describe
    from anima.adapters.models.local import LocalModels
    from anima.adapters.models.provider import LiteLlmProvider
    from anima.schemas.organisation import Model
    from support.prompts import MODELS, PROMPT
    from support.vendors import KEY, VENDORS

    os.environ["TEST_KEY"], provider, said = KEY, LiteLlmProvider(LocalModels()), []
    await provider.warm_up()
    for vendor, name in MODELS.items():
        model = describe(vendor, Model(**VENDORS[vendor.partition("-")[0]]().spec(name)))
        said.append((await provider.call(model, PROMPT, 100, None)).said.text)
    print(json.dumps({"said": said, "looked_up": sorted(looked_up - {"127.0.0.1"}), "unroutable": unroutable()}))


if __name__ == "__main__":
    with socket.socket() as control:
        fcntl.ioctl(control, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
    sys.addaudithook(lambda event, given: event == "socket.getaddrinfo" and looked_up.add(str(given[0])))
    asyncio.run(main())
