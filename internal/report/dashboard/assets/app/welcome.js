// What an install with no traffic shows.

async function hasRecords() {
  /** @type {RequestPage} */
  const page = await api("requests", { query: { limit: 1 } });
  return page.requests.length > 0;
}

/** @param {string} text */
function shellQuoted(text) {
  return `'${text.replaceAll("'", "'\\''")}'`;
}

/**
 * @param {UpstreamStatus[]} upstreams
 * @returns {Child}
 */
function welcome(upstreams) {
  const url = serverStatus?.base_url ?? "";
  const model = upstreams.flatMap(({ models }) => models ?? [])[0]?.id ?? "MODEL";
  const body = JSON.stringify({ model, stream: true, stream_options: { include_usage: true }, messages: [{ role: "user", content: "Hello" }] });
  /**
   * @param {string} title
   * @param {string} code
   */
  const example = (title, code) => h("div", { class: "example" }, h("h3", null, title), codeBlock(code));
  return [
    pageHead("No requests yet", { about: "This page fills in by itself as soon as one has passed through the proxy." }),
    unreachableNotices(upstreams),
    card({ id: "welcome", title: "Point a client at the proxy", about: "Only its base URL changes. Its API key stays the same." },
      h("p", { class: "base-url mono" }, url),
      !["127.0.0.1", "localhost", "[::1]"].includes(location.hostname) && h("p", { class: "muted" }, "That is the address on the server. From another machine, put the server's name in it."),
      example("Most OpenAI clients and agents", `export OPENAI_BASE_URL=${url}`),
      example("Python", `client = OpenAI(base_url="${url}")`),
      example("Or try it now", `curl -N ${url}/chat/completions -H 'Content-Type: application/json' \\\n  -d ${shellQuoted(body)}`),
      h("p", { class: "muted" }, "To measure the engine without a client, ", h("a", { href: hrefOf("/runs/new") }, "start a run"), ".")),
  ];
}
