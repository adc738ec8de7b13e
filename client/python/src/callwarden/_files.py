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
_MAX_SEARCHED = 1_000_000
_MAX_DEPTH = 100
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


def _search(folder: str, names: list[str], most: int) -> list[str] | Literal[False]:
    """The paths below a folder that have one of the names. With `@` first, links are listed and followed."""
    sought = re.compile("|".join(re.escape(name).replace(r"\*", ".*") for name in names), re.IGNORECASE | re.DOTALL)
    found, folders, searched = ["."], [""], 0
    while folders:
        start = folders.pop()
        try:
            entries = list(os.scandir(f"{folder}/{start}"))
        except (FileNotFoundError, NotADirectoryError, PermissionError):
            continue
        except OSError:
            return False
        for entry in entries:
            is_followed = names[0] == "@" and entry.is_symlink()
            if is_followed or sought.fullmatch(entry.name):
                found.append(start + entry.name)
            if (is_followed or entry.is_dir(follow_symlinks=False)) and entry.name != "node_modules":
                folders.append(f"{start}{entry.name}/")
        searched += len(entries)
        if searched > _MAX_SEARCHED or len(found) > most or start.count("/") >= _MAX_DEPTH:
            return False
    return all(map(_is_unicode, found)) and found


def _names_in(question: str, most: int) -> list[str] | Literal[False]:
    path, is_search, sought = question.partition("//**/")
    if not (real := _real_path(path)):
        return False
    if is_search:
        return _search(real, sought.split("/"), most)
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
