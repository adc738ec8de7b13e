"""A LangChain model that makes the calls it is given, and the tool that they name."""

from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from langchain_core.tools import ToolException, tool


class ScriptedModel(GenericFakeChatModel):
    seen: list = []  # noqa: RUF012

    def bind_tools(self, tools, **options):
        return self

    def _generate(self, messages, *args, **options):
        self.seen = [message.content for message in messages if message.type == "tool"]
        return super()._generate(messages, *args, **options)


def call(amount, id="call-0"):
    return {"type": "tool_call", "id": id, "name": "pay", "args": {"amount": amount}}


def script(*amounts):
    calls = [call(amount, f"call-{n}") for n, amount in enumerate(amounts)]
    return ScriptedModel(messages=iter([AIMessage("", tool_calls=calls), "done"]))


@tool(parse_docstring=True)
def pay(amount: int) -> str:
    """Pay.

    Args:
        amount: In cents.
    """
    if amount < 0:
        raise ToolException("negative")
    return f"paid {amount}"
