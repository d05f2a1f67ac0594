// usage: node talk.cjs LIBRARY MODEL
// Holds the conversation of talk.py through a library for Node, and prints the same lines.
const [library, model] = process.argv.slice(2);
const system = `You talk to ${library} on Node. You know the cities of Europe. Answer in one short sentence.`;
const questions = ["What is the capital of France?", "What is the capital of Italy?", "And of Spain?"];
const limit = 64;
const tool = { name: "get_weather", description: "The weather in a city" };
const schema = { type: "object", properties: { city: { type: "string" } } };

function report(text, prompt, cached, output) {
  console.log(JSON.stringify({ text: text ?? "", prompt, cached: cached ?? 0, output }));
}

// Each of these sends the history, reports the reply and appends it. It returns the results of any tool calls.

async function chat(history, stream) {
  const { OpenAI } = require("openai");
  const api = new OpenAI().chat.completions;
  const messages = [{ role: "system", content: system }, ...history];
  const tools = [{ type: "function", function: { ...tool, parameters: schema } }];
  const request = { model, messages, tools, max_tokens: limit, temperature: 0 };
  const { choices, usage } = stream
    ? await api.stream({ ...request, stream_options: { include_usage: true } }).finalChatCompletion()
    : await api.create(request);
  const { content, tool_calls: calls } = choices[0].message;
  report(content, usage.prompt_tokens, usage.prompt_tokens_details?.cached_tokens, usage.completion_tokens);
  history.push({ role: "assistant", content: content ?? "", tool_calls: calls?.length ? calls : undefined });
  return (calls ?? []).map((call) => ({ role: "tool", tool_call_id: call.id, content: "Sunny" }));
}

async function messages(history, stream) {
  const { Anthropic } = require("@anthropic-ai/sdk");
  const api = new Anthropic().messages;
  const request = { model, system, messages: history, tools: [{ ...tool, input_schema: schema }], max_tokens: limit };
  const { content, usage } = stream ? await api.stream(request).finalMessage() : await api.create(request);
  const cached = usage.cache_read_input_tokens ?? 0;
  const text = content.filter((block) => block.type === "text").map((block) => block.text).join("");
  report(text, usage.input_tokens + cached + (usage.cache_creation_input_tokens ?? 0), cached, usage.output_tokens);
  history.push({ role: "assistant", content });
  const calls = content.filter((block) => block.type === "tool_use");
  const results = calls.map((call) => ({ type: "tool_result", tool_use_id: call.id, content: "Sunny" }));
  return results.length ? [{ role: "user", content: results }] : [];
}

async function main() {
  const ask = { chat, messages }[library];
  const history = [];
  for (const question of questions) {
    const stream = question !== questions.at(-1);
    history.push({ role: "user", content: question });
    const results = await ask(history, stream);
    if (results.length) {
      history.push(...results);
      history.push(...(await ask(history, stream)));
    }
  }
}

main();
