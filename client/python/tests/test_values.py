import dataclasses
import datetime as dt
import enum
import json
import random
import uuid
from decimal import Decimal
from pathlib import Path

import pydantic
import pytest

from callwarden import ToolGuardFailedError, guard
from callwarden._values import to_json


class Colour(str, enum.Enum):
    RED = "red"


@dataclasses.dataclass
class Point:
    x: int
    colour: Colour


class Account(pydantic.BaseModel, extra="allow"):
    site: pydantic.HttpUrl
    iban: str = pydantic.Field(exclude=True)


def nested(depth):
    return [nested(depth - 1)] if depth else 0


def cycle():
    items = []
    items.append(items)
    return items


@pytest.fixture
def echo(broker):
    return guard(lambda value: value, name="echo")


def test_the_broker_sees_json_and_the_tool_the_original(broker, echo):
    cases = [
        ({"a": [1, 2.5, None, True, "é\u2028😀"]}, {"a": [1, 2.5, None, True, "é\u2028😀"]}),
        ((1, {"b", "a"}), [1, ["a", "b"]]),
        (Point(1, Colour.RED), {"x": 1, "colour": "red"}),
        ({Colour.RED: 1}, {"red": 1}),
        (Account(site="https://example.com", iban="X", n=1), {"site": "https://example.com/", "iban": "X", "n": 1}),
        (pydantic.RootModel[list[int]]([1]), [1]),
        ([Decimal("12.50"), Decimal("1E+3"), Path("/a/b")], ["12.50", "1000", "/a/b"]),
        (uuid.UUID(int=0), "00000000-0000-0000-0000-000000000000"),
        (dt.datetime(2026, 1, 31, 9, 30), {"$date": "2026-01-31T09:30:00"}),
        (dt.datetime(2026, 1, 31, 9, 30, tzinfo=dt.timezone.utc), {"$date": "2026-01-31T09:30:00.000Z"}),
        (dt.datetime(2026, 1, 31, 9, 30, 0, 1, dt.timezone.utc), {"$date": "2026-01-31T09:30:00.000001Z"}),
        (dt.datetime.fromisoformat("2026-01-31T09:30:00+01:00"), {"$date": "2026-01-31T09:30:00+01:00"}),
        ([dt.time(9), dt.timedelta(hours=1)], [{"$time": "09:00:00"}, {"$duration": "1:00:00"}]),
        (b"\xff", {"$bytes": "/w=="}),
        ([2**64 - 1, -(2**63), 2**64], [2**64 - 1, -(2**63), {"$bigint": "18446744073709551616"}]),
        ({1: "a"}, {"$map": [[1, "a"]]}),
        ({"$bytes": "/w=="}, {"$object": {"$bytes": "/w=="}}),
        ({"$date": 1, "path": "/etc"}, {"$date": 1, "path": "/etc"}),
        (nested(28), nested(28)),
    ]
    for value, _ in cases:
        assert echo(value) is value
    assert broker.executed("args") == [{"value": seen} for _, seen in cases]


def test_what_cannot_be_checked_fails_closed_and_says_why(broker, echo):
    cases = [
        ({"a": [1, float("nan")]}, "value.a.1 is nan"),
        (float("inf"), "value is inf"),
        (object(), "value is of type object"),
        (pydantic.SecretStr("x"), "SecretStr"),
        (iter([1]), "list_iterator"),
        ("\ud800", "lone surrogate"),
        ({Path("a"): 1, "a": 2}, "two keys"),
        (cycle(), "contains itself"),
        (nested(29), "nested too deeply"),
        ({"$date": nested(27)}, "nested too deeply"),
        ("x" * (16 << 20), "16 MiB"),
        ([0] * 100_000, "100,000 values"),
    ]
    for value, cause in cases:
        with pytest.raises(ToolGuardFailedError) as failure:
            echo(value)
        assert cause in failure.value.reason
    assert broker.executed("id") == []
    assert echo("x" * (15 << 20))
    assert echo([0] * 99_900)


def test_the_client_and_the_broker_agree_on_the_most_values(broker, echo):
    for count in range(99_975, 100_000):
        try:
            echo([0] * count)
        except ToolGuardFailedError as failure:
            assert "the call has more than 100,000 values" in failure.reason
            break
    assert 0 < len(broker.executed("id")) < 25


def test_different_values_never_look_alike():
    dice = random.Random(7)
    leaves = [None, "1", 1, "MQ==", b"1", 2**64, str(2**64), dt.date(2026, 1, 1), "2026-01-01"]
    keys = [1, "1", "$map", "$bytes", "$bigint", "$date", "$object"]

    def make(depth):
        size = dice.randrange(3)
        match dice.randrange(3) if depth else 0:
            case 0:
                return dice.choice(leaves)
            case 1:
                return [make(depth - 1) for _ in range(size)]
            case _:
                return {dice.choice(keys): make(depth - 1) for _ in range(size)}

    seen = {}
    for value in (make(3) for _ in range(20_000)):
        assert seen.setdefault(json.dumps(to_json(value), sort_keys=True), value) == value
    assert len(seen) > 2000
