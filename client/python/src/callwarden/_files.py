"""Answers the broker's questions about paths, since it may not see the files that the tool will."""

import errno
import functools
import itertools
import os
import re
from typing import Literal

from ._dialogue import Ask, Blocking, Dialogue
from ._link import MAX_VALUES, Params, Result

_MAX_LINKS_FOLLOWED = 40  # As many as the kernel follows.
_MAX_NAMES = 10_000
_PATH_MAX = 4096
# These lead somewhere else in a process that the tool starts.
_PER_PROCESS = ("/proc/self", "/proc/thread-self")


def check(params: Params) -> Dialogue[Result]:
    """Sends a check, and again with more facts for as long as the broker says "look"."""
    files: Params = params.get("files", {})
    while (answer := (yield Ask("check", {**params, "files": files}))).get("decision") == "look":
        files = yield Blocking(functools.partial(_look, answer, files))
    result: Result = answer
    return result


def _look(questions: Result, known: Params) -> Params:
    links = known.get("links", {}) | {path: _real_path(path) for path in questions.get("links", ())}
    folders = dict(known.get("folders", {}))
    # Half of a message is left for the arguments and for later rounds.
    room = MAX_VALUES // 2 - sum(len(names or ()) for names in folders.values())
    for path in questions.get("folders", ()):
        folders[path] = _names_in(path, min(room, _MAX_NAMES))
        room -= len(folders[path] or ())
    return {"links": links, "folders": folders}


def _real_path(path: str) -> str | Literal[False]:
    """Unlike os.path.realpath(), it does not pass over a loop or a folder that it may not search."""
    if path == "~" or path.startswith("~/"):
        path = os.path.expanduser(path)
    if not path.startswith("/") or "\0" in path:
        return False
    real, rest, followed = "", _parts(path), 0
    while rest:
        part = rest.pop()
        real = real.rpartition("/")[0] if part == ".." else f"{real}/{part}"
        if real in _PER_PROCESS:
            tail = "/".join(reversed(rest))
            return f"{real}/{tail}" if re.fullmatch("fd/[0-9]+", tail) else False
        try:
            target = os.readlink(real or "/")
        except OSError as error:
            if _is_no_link(error, real):
                continue
            return False
        except UnicodeEncodeError:
            return False
        if (followed := followed + 1) > _MAX_LINKS_FOLLOWED:
            return False
        real = "" if target.startswith("/") else real.rpartition("/")[0]
        rest += _parts(target)
    return _is_unicode(real) and (real or "/")


def _parts(path: str) -> list[str]:
    """Last first, to be popped."""
    return [part for part in reversed(path.split("/")) if part not in ("", ".")]


def _is_no_link(error: OSError, path: str) -> bool:
    if error.errno == errno.ENAMETOOLONG:
        return len(os.fsencode(path)) < _PATH_MAX
    return error.errno in (errno.EINVAL, errno.ENOENT, errno.ENOTDIR)


def _names_in(path: str, most: int) -> list[str] | Literal[False]:
    if not (real := _real_path(path)):
        return False
    try:
        with os.scandir(real) as entries:
            names = [entry.name for entry in itertools.islice(entries, most + 1)]
    except (FileNotFoundError, NotADirectoryError):
        return []
    except OSError:
        return False
    return len(names) <= most and all(map(_is_unicode, names)) and names


def _is_unicode(name: str) -> bool:
    """Python reads the bytes of a name that is not UTF-8 as lone surrogates."""
    return not re.search("[\ud800-\udfff]", name)
