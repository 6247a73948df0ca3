"""`run_command`: a program from an allow-list, with no shell, confined to its work folder."""

import asyncio
import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from shutil import which
from typing import Annotated

from msgspec import Meta

from anima.adapters.confinement import running
from anima.adapters.confinement.folders import temporary_folder, work_folder
from anima.adapters.confinement.reach import reach_of
from anima.adapters.confinement.warden import Order
from anima.adapters.tools.files import granted
from anima.mind.tools.tool import Arguments, Scene, Tool, ToolResult, from_outside, tool
from anima.schemas.base import Value
from anima.schemas.briefing import Briefing
from anima.schemas.dialogue import ToolSpec
from anima.schemas.durations import seconds
from anima.schemas.errors import AnimaError

PASSED_ON = ("PATH", "LANG", "LC_ALL", "TZ")


class Command(Value, frozen=True):
    argv: Annotated[tuple[str, ...], Meta(min_length=1)]


class Commands:
    async def tools(self, briefing: Briefing) -> Iterable[Tool]:
        listed, spec = briefing.member.tools, run_command.spec
        sealed = listed.confined and not listed.network
        limits = f"{granted(listed.paths)}{' It has no network.' * sealed}"
        spec = ToolSpec(
            spec.name, f"{spec.description}{limits} Allowed: {', '.join(listed.commands)}.", spec.parameters
        )
        offered = replace(run_command, spec=spec, repeatable=False, aliases=_program, sealed=sealed)
        return [offered] if listed.commands else []


@tool
async def run_command(scene: Scene, arguments: Command) -> ToolResult:
    """Run a program in your working folder. `argv` is its name and its arguments; there is no shell."""
    allowed, limits = scene.moment.briefing.member.tools.commands, scene.moment.settings.limits
    name, *rest = arguments.argv
    if name not in allowed:
        raise AnimaError(f"{name} is not allowed. You may run: {', '.join(allowed)}.")
    if not (program := which(name)):
        raise AnimaError(f"{name} is not installed.")
    try:
        order = await asyncio.to_thread(_order, scene, program, rest)
        output, cut, status = await running.run(order, time := seconds(limits.tool_time), limits.tool_output)
    except OSError as error:
        raise AnimaError(f"{name} could not be started: {error}.") from error
    except running.RefusedError as error:
        raise AnimaError(f"{name} {error}.") from error
    ending = f"{'output cut; ' * cut}exit status {status}"
    if status is None:
        ending = f"timed out and was stopped after {time:g} seconds"
    return from_outside(f"{output.decode(errors='replace')}\n[{ending}]", trusted=False, failed=status != 0)


def _order(scene: Scene, program: str, rest: list[str]) -> Order:
    briefing, home = scene.moment.briefing, Path(scene.moment.settings.home).absolute()
    listed, folder, temporary = (
        briefing.member.tools,
        work_folder(home, briefing, scene.turn.whose),
        temporary_folder(home),
    )
    reach = reach_of(home, [folder, temporary], listed.paths, listed.commands)
    environment = {key: os.environ[key] for key in PASSED_ON if key in os.environ} | scene.caller.variables
    environment |= {"HOME": str(folder), "TMPDIR": str(temporary)}
    if listed.confined:
        environment["GIT_CONFIG_NOSYSTEM"] = "1"  # that file may hold credentials, and git stops if it cannot read it
    argv = [str(Path(program).absolute()), *rest]
    return Order(argv, environment, str(folder), str(temporary), listed.confined, *reach, listed.network)


def _program(arguments: Arguments) -> tuple[str, ...]:
    argv = arguments.get("argv")
    return (str(argv[0]),) if isinstance(argv, list) and argv else ()
