// The replicas that share this one's Redis.

route("/fleet", (view) => {
  view.poll(async () => {
    /** @type {Fleet} */
    const fleet = await api("fleet");
    view.show("Fleet",
      pageHead("Fleet", { about: ["As replica ", givenName(fleet.replica), " sees it, through Redis at ", givenName(fleet.redis), "."] }),
      card({ id: "replicas", title: plural(fleet.replicas.length, "replica"), about: `The stream keeps the last ${plural(fleet.max_entries, "record")}.` },
        replicasTable(fleet)),
      fleet.gaps.length > 0 && gapsCard(fleet.gaps));
  }, 2000);
});

/** @param {Fleet} fleet */
function fleetProblem({ problem }) {
  return problem && notice("bad", h("b", null, "Records are not being shared, so lists and figures lack other replicas' latest. "), `Redis: ${problem}.`);
}

/**
 * Other replicas that went away in the last day, and their engines that do not answer. Without Redis all would seem away.
 * @param {Fleet | null} fleet
 */
function absenceNotices(fleet) {
  const day = 24 * 3600_000;
  const more = h("a", { href: hrefOf("/fleet") }, "See the fleet");
  return !fleet?.problem && fleet?.replicas.filter(({ id }) => id !== fleet.replica).map(({ id, away, last_contact: at, unreachable }) => (away
    ? at && Date.now() - Date.parse(at) < day && notice("doubt", h("b", null, "Replica ", givenName(id), ` has been away since ${clock(at)}. `), "Any requests that it has served since are missing here. ", more.cloneNode(true))
    : unreachable.map((name) => notice("bad", h("b", null, "Upstream ", givenName(name), " cannot be reached "), "from replica ", givenName(id), ". Start the engine, or check the network between them. ", more.cloneNode(true)))));
}

/** @param {Fleet} fleet */
function replicasTable({ replica: own, replicas }) {
  const never = () => dash("It has not reached Redis since it started.");
  return dataTable({
    label: "Replicas",
    rows: replicas,
    rowAttributes: ({ id }) => ({ key: id }),
    columns: [
      { title: "Replica", cell: ({ id }) => [h("a", { href: hrefOf("/", { replica: id }) }, givenName(id)), id === own && [" ", badge("this one", "accent")]] },
      { title: explained("State", "A replica is away once it has not been heard of for 15 s."), cell: ({ away, other_fingerprint_key: otherKey }) => [away ? badge("away", "bad") : badge("in contact", "good"), otherKey && [" ", badge("other fingerprint key", "bad")]] },
      { title: explained("Last contact", "When it was last known to have reached Redis."), cell: ({ last_contact: at }) => (at ? clock(at) : never()) },
      { title: explained("Backlog", "Its records that Redis has yet to take, as of its last contact."), numeric: true, cell: ({ backlog }) => whole(backlog) },
      { title: explained("Lag", "Entries of the stream that it has yet to read."), numeric: true, cell: ({ lag }) => (lag === null ? never() : whole(lag)) },
      { title: explained("Skipped", "Entries and runs that it could not read, usually from a newer release."), numeric: true, cell: ({ skipped }) => whole(skipped) },
      { title: explained("Clock ahead", "How far its clock is ahead of Redis's."), numeric: true, cell: ({ clock_ahead_ms: ms }) => (ms === null ? never() : millis(ms)) },
      { title: "Upstreams", wrap: true, cell: ({ upstreams, unreachable }) => (upstreams ?? []).map((name) => h("div", null, givenName(name), unreachable.includes(name) && [" ", badge("unreachable", "bad")])) },
      { title: "Version", cell: ({ version }) => givenName(version) },
    ],
  });
}

/** @param {Fleet["gaps"]} gaps */
function gapsCard(gaps) {
  return card({ id: "gaps", title: "What this replica missed", about: "These records left the stream before it could read them. The replicas that made them still have them." },
    dataTable({
      label: "Gaps",
      rows: gaps,
      columns: [
        { title: "From about", cell: ({ since }) => (since ? dateTime(since) : dash("It had read nothing before.")) },
        { title: "Until about", cell: ({ until }) => dateTime(until) },
        { title: "Records, at most", numeric: true, cell: ({ records }) => whole(records) },
      ],
    }));
}
