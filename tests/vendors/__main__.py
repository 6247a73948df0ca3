"""`./dev vendors [PROVIDER[=MODEL]...]`: the main job against each real service that the environment opens."""

import asyncio
import os
import sys
from tempfile import TemporaryDirectory

from anima.conf.starters import PROVIDERS
from vendors import job

ADDRESSES = {"ollama": "OLLAMA_API_BASE", "vllm": "HOSTED_VLLM_API_BASE"}


async def main(arguments):
    wanted = dict(argument.partition("=")[::2] for argument in arguments or PROVIDERS)
    if unknown := wanted.keys() - PROVIDERS.keys():
        return f"There is no provider called {min(unknown)}. Choose from: {', '.join(PROVIDERS)}."
    providers = {}
    for name, model in wanted.items():
        if os.environ.get(variable := PROVIDERS[name].api_key_env or ADDRESSES[name]):
            providers[name] = {"model": model} if model else {}
        else:
            report("skipped", name, f"{variable} is not set.")
    if not providers:
        print("Nothing was checked.")
        return 0
    failures = 0
    with TemporaryDirectory() as folder:
        async with job.started(folder, providers) as org:
            async for name, passed, words in job.outcomes(org):
                report("ok" if passed else "FAILED", name, f"{org.file['models'][name]['model']}: {words}")
                failures += not passed
    return f"{failures} of {len(providers)} failed." if failures else 0


def report(state, name, words):
    print(f"{state:9}{name:18}{words}", flush=True)


if __name__ == "__main__":
    sys.exit(asyncio.run(main(sys.argv[1:])))
