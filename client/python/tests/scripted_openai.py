"""A model for the OpenAI Agents SDK that calls a tool once for each text of arguments, and then says "done"."""

from agents import Model, ModelResponse, Usage
from openai.types.responses import ResponseFunctionToolCall, ResponseOutputMessage, ResponseOutputText


class ScriptedModel(Model):
    def __init__(self, texts, name="pay"):
        calls = [
            ResponseFunctionToolCall(type="function_call", call_id=f"call-{n}", name=name, arguments=text)
            for n, text in enumerate(texts)
        ]
        done = ResponseOutputText(type="output_text", text="done", annotations=[])
        message = ResponseOutputMessage(type="message", id="m", role="assistant", status="completed", content=[done])
        self.turns = iter([calls, [message]] if calls else [[message]])

    async def get_response(self, system_instructions, input, *args, **options):
        self.seen = [item["output"] for item in input if item.get("type") == "function_call_output"]
        return ModelResponse(output=next(self.turns), usage=Usage(), response_id=None)

    def stream_response(self, *args, **options):
        raise NotImplementedError
