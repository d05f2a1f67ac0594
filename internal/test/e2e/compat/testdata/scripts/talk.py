"""usage: talk.py LIBRARY MODEL

Holds a conversation of three questions through a library, and prints a line of JSON for each reply.
The last question is not streamed. A model that calls the tool gets its result.
"""

import json
import sys

library, model = sys.argv[1:]
SYSTEM = f"You talk to {library} on Python. You know the cities of Europe. Answer in one short sentence."
QUESTIONS = ["What is the capital of France?", "What is the capital of Italy?", "And of Spain?"]
LIMIT = 64
TOOL = {"name": "get_weather", "description": "The weather in a city"}
SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}}
FUNCTION = {"type": "function", "function": TOOL | {"parameters": SCHEMA}}


def report(text, prompt, cached, output):
    print(json.dumps({"text": text or "", "prompt": prompt, "cached": cached or 0, "output": output}))


# Each of these sends the history, reports the reply and appends it. It returns the results of any tool calls.


def chat(history, stream):
    import openai

    api = openai.OpenAI().chat.completions
    messages = [{"role": "system", "content": SYSTEM}, *history]
    request = dict(model=model, messages=messages, tools=[FUNCTION], max_tokens=LIMIT, temperature=0)
    if stream:
        with api.stream(**request, stream_options={"include_usage": True}) as events:
            reply = events.until_done().current_completion_snapshot
    else:
        reply = api.create(**request)
    message, usage = reply.choices[0].message, reply.usage
    cached = usage.prompt_tokens_details and usage.prompt_tokens_details.cached_tokens
    report(message.content, usage.prompt_tokens, cached, usage.completion_tokens)
    calls = [
        {"id": c.id, "type": "function", "function": {"name": c.function.name, "arguments": c.function.arguments}}
        for c in message.tool_calls or []
    ]
    history.append({"role": "assistant", "content": message.content or ""} | ({"tool_calls": calls} if calls else {}))
    return [{"role": "tool", "tool_call_id": call["id"], "content": "Sunny"} for call in calls]


def responses(history, stream):
    import openai

    tools = [TOOL | {"type": "function", "parameters": SCHEMA}]
    request = dict(model=model, instructions=SYSTEM, input=history, tools=tools, max_output_tokens=LIMIT)
    reply = openai.OpenAI().responses.create(**request, temperature=0, stream=stream)
    if stream:
        reply = list(reply)[-1].response
    usage = reply.usage
    cached = usage.input_tokens_details and usage.input_tokens_details.cached_tokens
    report(reply.output_text, usage.input_tokens, cached, usage.output_tokens)
    history.extend(item.to_dict() for item in reply.output)
    calls = [item for item in reply.output if item.type == "function_call"]
    return [{"type": "function_call_output", "call_id": call.call_id, "output": "Sunny"} for call in calls]


def messages(history, stream):
    import anthropic

    api = anthropic.Anthropic().messages
    request = dict(model=model, system=SYSTEM, messages=history, tools=[TOOL | {"input_schema": SCHEMA}])
    if stream:
        with api.stream(**request, max_tokens=LIMIT) as events:
            reply = events.get_final_message()
    else:
        reply = api.create(**request, max_tokens=LIMIT)
    usage = reply.usage
    cached = usage.cache_read_input_tokens or 0
    text = "".join(block.text for block in reply.content if block.type == "text")
    report(text, usage.input_tokens + cached + (usage.cache_creation_input_tokens or 0), cached, usage.output_tokens)
    history.append({"role": "assistant", "content": reply.content})
    calls = [block for block in reply.content if block.type == "tool_use"]
    results = [{"type": "tool_result", "tool_use_id": call.id, "content": "Sunny"} for call in calls]
    return [{"role": "user", "content": results}] if results else []


def langchain(history, stream):
    from langchain_openai import ChatOpenAI

    llm = ChatOpenAI(model=model, max_tokens=LIMIT, temperature=0, streaming=stream, stream_usage=True)
    reply = llm.bind_tools([FUNCTION]).invoke([("system", SYSTEM), *history])
    usage = reply.usage_metadata
    report(reply.text, usage["input_tokens"], usage["input_token_details"].get("cache_read"), usage["output_tokens"])
    history.append(reply)
    return [{"role": "tool", "tool_call_id": call["id"], "content": "Sunny"} for call in reply.tool_calls]


ask = {"chat": chat, "responses": responses, "messages": messages, "langchain": langchain}[library]
history = []
for question in QUESTIONS:
    stream = question != QUESTIONS[-1]
    history.append({"role": "user", "content": question})
    results = ask(history, stream)
    if results:
        history.extend(results)
        history.extend(ask(history, stream))
