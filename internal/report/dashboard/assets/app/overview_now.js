// What is happening at this moment: open requests, and the engines.

/** @param {OpenRequest[] | undefined} requests undefined until the server has said */
function inFlightCard(requests) {
  const most = 50;
  const labels = { uploading: "Uploading", ...stages };
  const counts = Map.groupBy(requests ?? [], ({ state }) => /** @type {string} */ (state));
  return card({
    id: "in-flight",
    title: [serverStatus?.replica ? "In flight on this replica " : "In flight now ", requests && badge(whole(requests.length), requests.length ? "accent" : "plain")],
    about: requests && requests.length > most ? `The oldest ${most} are listed.` : "Oldest first. One that is not streamed waits until it ends.",
  },
  h("div", { class: "legend" }, requests && Object.entries(counts.has("uploading") ? labels : stages).map(([state, label]) => signed(state, [label, " ", h("b", null, whole(counts.get(state)?.length ?? 0))]))),
  !requests?.length ? nothing(requests ? "No request is open." : "Loading…") : dataTable({
    label: "Requests in flight",
    rows: requests.slice(0, most),
    rowAttributes: ({ id }) => ({ key: id }),
    columns: [
      { title: "State", cell: ({ id, state, source }) => [state === "uploading" ? signed(state, labels[state]) : h("a", { href: requestHref(id) }, signed(state, labels[state])), source === "replay" && [" ", badge("replay")]] },
      { title: "For", numeric: true, cell: ({ elapsed_ms: elapsed }) => millis(elapsed) },
      ...dimensions().map((dimension) => ({ title: dimension.label, cell: (/** @type {OpenRequest} */ request) => nameIn(request, dimension) })),
    ],
  }));
}

/** @param {UpstreamStatus[]} upstreams */
function unreachableNotices(upstreams) {
  return upstreams.filter(({ reachable }) => !reachable).map(({ name, problem }) =>
    notice("bad", h("b", null, "Upstream ", givenName(name), " cannot be reached. "), problem));
}

/** @param {UpstreamStatus[]} upstreams */
function upstreamsCard(upstreams) {
  const most = 5;
  return card({ id: "upstreams", title: "Upstreams", about: "As each engine describes itself." }, upstreams.length === 0 ? nothing("Asking the engines…") : dataTable({
    label: "Upstreams",
    rows: upstreams,
    columns: [
      { title: "Name", cell: ({ name }) => givenName(name) },
      { title: "State", cell: ({ reachable }) => (reachable ? badge("reachable", "good") : badge("unreachable", "bad")) },
      { title: "Engine", cell: ({ engine, version }) => (engine ? givenName(`${engine} ${version ?? ""}`) : dash("The engine did not say what it is.")) },
      {
        title: "Models",
        wrap: true,
        cell: ({ models }) => (!models?.length ? dash("The engine listed no models.") : [
          models.slice(0, most).map(({ id, window }) => h("div", null, givenName(id), window && h("span", { class: "muted" }, ` · ${whole(window)} tokens`))),
          models.length > most && `and ${whole(models.length - most)} more`,
        ]),
      },
    ],
  }));
}
