"""Where downloads are kept, and how an entry comes to exist whole or not at all."""

import hashlib
import os
import re
import shutil
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path

from platformdirs import user_cache_path

from anima.adapters.local.pins import PINS
from anima.schemas.errors import AnimaError, UnavailableError, UnknownError


def cache_dir() -> Path:
    chosen = os.environ.get("ANIMA_CACHE")
    return Path(chosen).expanduser().absolute() if chosen else user_cache_path("anima")


def cached(entry: str, build: Callable[[Path], Path]) -> Path:
    """The file or folder at `entry` in the cache, built by one process if it is missing.

    `build` works in the empty folder that it is given, and returns the part of it to keep.
    """
    target = cache_dir() / entry
    if target.exists():
        return target
    from filelock import FileLock, Timeout  # slow to import, and seldom needed

    lock = FileLock(target.with_name(f".{target.name}.lock"))
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire(timeout=1)
        except Timeout:
            announce(f"Waiting for another process to prepare {target.name}")
            lock.acquire()
        if not target.exists():
            _build_in_place(target, build)
    except OSError as error:
        raise AnimaError(f"Cannot prepare {target}: {error}.") from error
    finally:
        lock.release()
    return target


def download(repository: str, patterns: Sequence[str], folder: Path) -> Path:
    """Puts a hub repository's matching files in `folder`, and no second copy in the hub client's own cache."""
    if not (pin := PINS.get(repository)):
        return _snapshot(repository, None, patterns, folder)
    files = [name for name in pin.sha256 if any(fnmatchcase(name, pattern) for pattern in patterns)]
    with suppress(UnknownError):
        _snapshot(repository, pin.revision, files, folder)
    if not all((folder / name).exists() for name in files):  # a mirror may have only the main branch
        _snapshot(repository, None, files, folder)
    for name in files:
        _verify(repository, name, folder / name, pin.sha256[name])
    return folder


def _verify(repository: str, name: str, path: Path, pinned: str) -> None:
    if not path.exists():
        raise AnimaError(f"The model {repository} is refused: the hub lacks {name}, which is pinned by checksum.")
    with path.open("rb") as file:
        found = hashlib.file_digest(file, "sha256").hexdigest()
    if found != pinned:
        cause = f"the SHA-256 checksum of {name} from the hub is {found}, and {pinned} is pinned"
        raise AnimaError(f"The model {repository} is refused: {cause}.")


def _snapshot(repository: str, revision: str | None, patterns: Sequence[str], folder: Path) -> Path:
    # Slow to import, and not needed once the cache is filled.
    from huggingface_hub import snapshot_download

    try:
        snapshot_download(repository, revision=revision, allow_patterns=list(patterns), local_dir=folder)
    except Exception as error:  # its failures come from several libraries, and share no base class
        responses = [getattr(failure, "response", None) for failure in (error, error.__cause__)]
        if any(getattr(response, "status_code", None) in (401, 403, 404) for response in responses):
            raise UnknownError(f"The model hub has no repository {repository}, or it needs an HF_TOKEN.") from error
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        raise UnavailableError(f"Cannot download {repository} from the model hub: {cause}.") from error
    return folder


def is_repository(name: str) -> bool:
    return re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", name, re.ASCII) is not None


def announce(progress: str) -> None:
    """Stdout is kept for a command's result."""
    print(progress, file=sys.stderr, flush=True)


def _build_in_place(target: Path, build: Callable[[Path], Path]) -> None:
    # The name is fixed so that the next build clears away whatever a killed one left.
    scratch = target.with_name(f".{target.name}.partial")
    shutil.rmtree(scratch, ignore_errors=True)
    scratch.mkdir()
    try:
        built = build(scratch)
        # Without a flush, a power cut can leave the new name on an empty file.
        for path in filter(Path.is_file, [built, *built.rglob("*")]):
            with path.open("rb") as file:
                os.fsync(file.fileno())
        built.rename(target)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
