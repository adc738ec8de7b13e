"""An approval bot: it approves small amounts for one tool, and leaves every other call to people.

    python approval_bot.py --tool refund --tier refunds --up-to 50 --currency USD

It keeps no state, so it can be killed at any moment. The broker already knows what is pending: the bot starts
watching first and reads that list second, so an approval is in one or both, however long the bot was away.
Seeing one twice is harmless, because each approver has one vote.
"""

import argparse
import sys
from collections.abc import Iterator

from callwarden import Admin, BrokerError
from callwarden.admin_types import Approval


def pending_approvals(admin: Admin) -> Iterator[Approval]:
    """Those that are pending now, then each new one. The watch rides out restarts of the broker."""
    with admin.watch(types=["approval.opened"]) as opened:
        yield from admin.approvals(status="pending")
        for event in opened:
            yield from admin.approvals(id=event["approval_id"])


def is_small(approval: Approval, rule: argparse.Namespace) -> bool:
    """A call that is also held for some other reason is not the bot's to decide."""
    return bool(
        approval["tool"] == rule.tool
        and approval["tiers"] == [rule.tier]
        and (approval["currency"] or "").upper() == rule.currency.upper()
        and approval["amount"] is not None
        and float(approval["amount"]) <= rule.up_to
    )


def decide(admin: Admin, approval: Approval, rule: argparse.Namespace) -> str:
    if not is_small(approval, rule):
        return "left"
    try:
        vote = admin.approve(approval["id"], by="approval-bot", note=f"at most {rule.up_to:g} {rule.currency}")
    except BrokerError as error:
        if error.code == "FORBIDDEN":
            return f"left: {error.message}"
        if error.code == "ALREADY_DECIDED":
            return "already decided"
        raise
    return "approved" if vote["status"] == "approved" else f"voted: {vote['waiting_for']}"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description="Approve small amounts for one tool.")
    parser.add_argument("--socket", help="the broker's admin socket, if it is not in the usual place")
    parser.add_argument("--tool", required=True)
    parser.add_argument("--tier", default="require_approval", help="the rule that holds the calls")
    parser.add_argument("--up-to", required=True, type=float, metavar="AMOUNT")
    parser.add_argument("--currency", required=True)
    return parser.parse_args()


def main() -> None:
    rule = parse_arguments()
    admin = Admin(rule.socket)
    try:
        for approval in pending_approvals(admin):
            if approval["status"] == "pending":
                print(approval["id"], decide(admin, approval, rule), flush=True)
    except BrokerError as error:
        sys.exit(f"approval_bot: {error}")
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()
