// The totals and rankings, the keys, and the start.

const RANKED = 8;

const duration = (milliseconds) =>
  milliseconds < 1000 ? `${milliseconds} ms` : milliseconds < 120e3 ? `${Math.round(milliseconds / 100) / 10} s` : `${Math.round(milliseconds / 60e3)} min`;
const moment = (timestamp) => timestamp.replace(/T(\d\d:\d\d).*/, " $1 UTC");

function drawHeader() {
  const when = [moment(sweep.started), sweep.seconds && `took ${duration(sweep.seconds * 1000)}`, sweep.baseline && `compared with ${moment(sweep.baseline)}`];
  byId("title").textContent = sweep.title;
  byId("when").textContent = when.filter(Boolean).join(" · ");
  byId("verdict").textContent = sweep.verdict;
  byId("sentences").append(...sweep.sentences.map(([label, words]) => element("p", "", element("strong", "", `${label}: `), words)));
  byId("gaps").append(...sweep.gaps.map((gap) => element("p", "", gap)));
  byId("gaps").hidden = !sweep.gaps.length;
}

function drawTiles() {
  const statuses = [...new Set(sweep.roots.map((root) => root.status))];
  const LABELS = { error: "failed", changes: "with changes", "has:new_drift": "with new drift", "has:resolved": "with drift resolved", "has:policy_warning": "with policy warnings" };
  for (const filter of [...statuses, "has:new_drift", "has:resolved", "has:policy_warning"]) {
    const count = sweep.roots.filter((root) => passes(root, filter)).length;
    if (!count) continue;
    const swatch = statuses.includes(filter) && element("span", `cell ${filter}`);
    const tile = button(`tile ${filter.replace("has:", "")}`, () => toggleFilter(filter), element("strong", "", grouped(count)), element("span", "", swatch, LABELS[filter] ?? filter));
    tile.dataset.filter = filter;
    byId("tiles").append(tile);
  }
}

// Each of `rows` is a name, a number, the words for that number, and what a click does.
function drawRanking(id, rows) {
  const top = rows.toSorted((a, b) => b[1] - a[1]).slice(0, RANKED);
  for (const [name, number, words, action] of top) {
    const row = button("rank", action, element("code", "", name), element("span", "faint", words));
    row.title = plain(name);
    row.style.setProperty("--share", number / top[0][1]);
    byId(id).append(row);
  }
  byId(id).hidden = !top.length;
}

function drawRankings() {
  const findings = sweep.roots.flatMap((root) => root.cards.filter((card) => card.topic.endsWith("drift")));
  const typeOf = ({ address }) => address.replace(/\["(?:[^"\\]|\\.)*"\]/g, "").split(".").at(-2) ?? address;
  const types = [...Map.groupBy(findings, typeOf)];
  drawRanking("common", types.map(([type, { length }]) => [type, length, grouped(length), () => choose(`${type}. outside`, [])]));
  const timed = sweep.roots.filter((root) => root.milliseconds);
  drawRanking("slowest", timed.map((root) => [root.name, root.milliseconds, duration(root.milliseconds), () => reveal(root)]));
}

function moveFocus(step) {
  const stops = [...byId("roots").querySelectorAll("summary")].filter((stop) => stop.checkVisibility());
  stops[Math.max(0, stops.indexOf(document.activeElement) + step)]?.focus();
}

document.onkeydown = (event) => {
  const actions =
    event.target === byId("search")
      ? { Escape: () => choose("", []), Enter: () => moveFocus(1), ArrowDown: () => moveFocus(1) }
      : { Escape: () => choose("", []), "/": () => byId("search").select(), j: () => moveFocus(1), k: () => moveFocus(-1) };
  if (!(event.key in actions) || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  actions[event.key]();
};

byId("search").oninput = ({ target }) => choose(target.value, [...view.filters]);
for (const [id, step] of [["previous", -1], ["next", 1]]) {
  byId(id).onclick = () => {
    showPage(view.page + step);
    moveFocus(1);
  };
}
byId("theme").onclick = () => {
  const { style } = document.documentElement;
  const isDark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = isDark ? "light" : "dark";
};
window.onhashchange = () => {
  const fields = new URLSearchParams(location.hash.slice(1));
  show(fields.get("q") ?? "", fields.getAll("only"));
};

drawHeader();
drawTiles();
drawDigest();
drawMap(reveal);
drawOwners();
drawRankings();
window.onhashchange();
