// The admin API, which is all that the dashboard knows of the server.

const tokenKey = "streamgauge.token";

/** An answer that is not a success. Status 0 means that streamgauge did not answer. */
class ApiError extends Error {
  /**
   * @param {number} status
   * @param {string} message
   * @param {{field: string, message: string}[]} [mistakes] the parts of it that are about one field each
   */
  constructor(status, message, mistakes = []) {
    super(message);
    this.status = status;
    this.mistakes = mistakes;
  }
}

/** @typedef {Record<string, string | number | string[] | null | undefined>} Query */

/**
 * Leaves out what is empty, and repeats a name whose value is a list.
 * @param {Query} query
 */
function queryString(query) {
  const pairs = Object.entries(query).flatMap(([name, value]) => (value == null || value === "" ? [] : [value].flat().map((one) => [name, String(one)])));
  return pairs.length ? `?${new URLSearchParams(pairs)}` : "";
}

/**
 * Calls a route under /api/v1/, and throws an {@link ApiError} unless it succeeds.
 * @param {string} route with any id in it encoded
 * @param {{query?: Query, method?: string, body?: unknown, token?: string | null, file?: boolean, slow?: boolean}} [options] body is sent as JSON unless it is a Blob, and a file is returned as text. A slow call reads a whole window
 * @returns {Promise<any>}
 */
async function api(route, { query = {}, method = "GET", body, file, slow, token = stored("sessionStorage", tokenKey) } = {}) {
  const headers = new Headers(body === undefined ? {} : { "Content-Type": body instanceof Blob ? "application/octet-stream" : "application/json" });
  // A header's value is bytes, and the server compares it with UTF-8.
  if (token) headers.set("Authorization", `Bearer ${String.fromCharCode(...new TextEncoder().encode(token))}`);
  let response, text;
  try {
    // Relative, so that the dashboard also works under a reverse proxy's prefix.
    response = await fetch(`api/v1/${route}${queryString(query)}`, {
      method,
      headers,
      body: body instanceof Blob ? body : JSON.stringify(body),
      signal: method === "GET" ? AbortSignal.timeout(slow ? 300_000 : 30_000) : null,
    });
    text = await response.text();
  } catch {
    throw new ApiError(0, "streamgauge does not answer.");
  }
  if (file && response.ok) return text;
  let answer;
  try {
    answer = JSON.parse(text || "null");
  } catch {
    throw new ApiError(0, `Something other than streamgauge answered, with status ${response.status}.`);
  }
  if (response.ok) return answer;
  const message = answer?.error?.message;
  if (typeof message !== "string") throw new ApiError(0, `Something other than streamgauge answered, with status ${response.status}.`);
  throw new ApiError(response.status, message.replace(/^streamgauge: (bad request: )?/, ""), answer.error.mistakes);
}
