"""Rules on paths judge where a path leads in the worker."""

import asyncio
import os

import pytest

from callwarden import AsyncWarden, ToolDeniedError, Warden, guard
from callwarden._files import _look


@pytest.fixture
def project(broker, tmp_path):
    project = tmp_path.resolve() / "project"
    project.mkdir()
    links = {"out": "..", "dangling": "../new", "loop": "loop", "self": "/proc/self/cwd", "in": "."}
    for name, target in links.items():
        (project / name).symlink_to(target)
    inside = {"args": {"path": {"under": [str(project)]}}}
    broker.set_policy(f"rules: [{{name: outside, when: {{tools: [write]}}, unless: {inside}, then: deny}}]")
    return project


def write(path):
    return True


async def write_async(path):
    return True


def runs(call, path):
    try:
        return bool(call(path))
    except ToolDeniedError:
        return False


@pytest.mark.parametrize(
    "call",
    [
        lambda path: guard(write)(path),
        lambda path: asyncio.run(guard(write_async, name="write")(path)),
        lambda path: Warden().check("write", args={"path": path}),
        lambda path: asyncio.run(AsyncWarden().check("write", args={"path": path})),
    ],
)
def test_links_are_followed(broker, project, call):
    inside, outside = ["a/new", "in/in/a", "out/project/a"], ["out/a", "dangling", "loop/a", "self/a", "in/../a"]
    assert [name for name in inside + outside if runs(call, project / name)] == inside
    assert len(broker.executed("id")) == len(inside)


def test_a_relative_path_needs_cwd(project):
    assert not runs(guard(write), "a")
    for options in ({"cwd": project}, {"cwd": lambda ctx, args: str(project)}):
        assert [runs(guard(write, **options), path) for path in ("a", "out/a")] == [True, False]
    assert [runs(guard(write, home=project), path) for path in ("~/a", "~/out/a")] == [True, False]


def test_a_pattern_in_a_command_is_judged_by_the_folders_names(broker, tmp_path):
    broker.set_policy("""
        tools: {shell: {command_arg: command}}
        rules: [{name: secrets, when: {touches: [.env]}, then: deny}]
    """)
    shell = guard(lambda command: True, name="shell", cwd=tmp_path)
    assert runs(shell, "cat .e*")
    (tmp_path / ".env").touch()
    assert not runs(shell, "cat .e*")
    for number in range(100):
        (tmp_path / f"src/{number}/lib").mkdir(parents=True)
    assert runs(shell, "grep -r x src")
    (tmp_path / "src/99/lib/.env").touch()
    assert not runs(shell, "grep -r x src")


def test_what_cannot_be_told_is_false(tmp_path):
    (tmp_path / "odd").mkdir()
    (tmp_path / "odd" / os.fsdecode(b"\xff")).touch()
    (tmp_path / "link").symlink_to(os.fsdecode(b"\xff"))
    links = {"relative": False, "/a\0": False, f"{tmp_path}/link": False, "/..": "/", "/dev/stderr": "/proc/self/fd/2"}
    folders = {f"{tmp_path}/odd": False, f"{tmp_path}/absent": []}
    assert _look({"links": links, "folders": folders}, {}) == {"links": links, "folders": folders}
