"""Imports what an organisation file lists under `imports`, once for each content."""

import asyncio
import logging
from pathlib import Path
from typing import NamedTuple

from anima.adapters.broker.client import Client
from anima.adapters.broker.memory import changes, imports
from anima.cli.counting import in_memories
from anima.schemas.errors import AnimaError
from anima.schemas.organisation import Organisation
from anima.schemas.requests.projector import Seen

log = logging.getLogger(__name__)


class Listed(NamedTuple):
    sources: list[tuple[str, imports.Source]]  # each with its Anima
    warnings: list[str]


async def read_listed(client: Client, organisation: Organisation, *, starting: bool = False) -> Listed:
    """Before the file is applied, so that a refusal changes nothing.

    The log has what was imported, so a path that was listed before may be gone by now, and never stops a start.
    """
    applied, listed, refusals = (await client.charter()).organisation.animas, Listed([], []), list[str]()
    for anima, member in organisation.animas.items():
        for path in map(Path, member.imports):
            try:
                source = await asyncio.to_thread(imports.examine, path, imports.hints_of(organisation))
                listed.sources.append((anima, source))
            except AnimaError as error:
                known = anima in applied and path in map(Path, applied[anima].imports)
                excused = known and (starting or isinstance(error.__cause__, FileNotFoundError))
                (listed.warnings if excused else refusals).append(f"animas.{anima}.imports: {error}")
    if refusals:
        raise AnimaError("\n".join([*refusals, "The organisation was not changed."]))
    return listed


async def import_once(client: Client, organisation: Organisation, anima: str, source: imports.Source) -> list[str]:
    """What it did."""
    # Without this mark, each start would bring back an import that was taken back.
    if await client.ask(Seen(anima, id=(mark := f"{source.name}listed"))):
        return []
    log.warning("%s is importing %s from %s.", anima, in_memories(source.size), source.path)
    try:
        tally = await imports.bring(client, organisation, anima, source)
        await changes.until_searchable(client, anima, tally.position, lambda _: None)
        await changes.change(client, anima, mark, "import")
    except AnimaError as error:
        raise AnimaError(
            f"The file is applied, but {anima} has not finished importing {source.path}: {error}"
        ) from error
    counts = f"{tally.added:,} added, {tally.updated:,} updated, {tally.skipped.total():,} skipped"
    return [f"{anima} imported {source.path}: {counts}."]
