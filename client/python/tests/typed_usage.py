"""Read by mypy, not run: guarding keeps a tool's type. Under --strict, an ignore that is not needed is an error."""

from collections.abc import Callable

from typing_extensions import assert_type

from callwarden import Admin, AsyncAdmin, AsyncWarden, Decision, Warden, admin_types, guard, guard_tools


@guard(max_calls_per_request=3, risk=lambda args: {"amount": args["amount"]})
def pay(amount: int) -> str:
    return str(amount)


@guard
async def fetch(url: str) -> bytes:
    return url.encode()


async def use(tool: Callable[[int], str]) -> None:
    assert_type(pay(1), str)
    assert_type(await fetch("x"), bytes)
    assert_type(guard_tools([tool]), list[Callable[[int], str]])
    assert_type(guard_tools({"pay": tool}), dict[str, Callable[[int], str]])
    assert_type(Warden().check("pay"), Decision)
    assert_type(await AsyncWarden().check("pay"), Decision)
    Admin().approve("id")["status"]
    (await AsyncAdmin().approve("id"))["status"]

    assert_type(Admin().adjust_limit("daily", {"user": "acme"}, add=50), admin_types.Counter)
    assert_type(await AsyncAdmin().erase(user_id="ana"), admin_types.Erased)
    assert_type([agent async for agent in AsyncAdmin().agents()], list[admin_types.Agent])

    Admin().erase(user="ana")  # type: ignore[call-arg]
    pay("1")  # type: ignore[arg-type]
    guard(max_calls=3)  # type: ignore[call-overload]
