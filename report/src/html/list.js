// The list of roots, with its search, filters and pages.

const PAGE = 50;

// With no more roots to tell of than this, they start open.
const UNFOLDED_ROOTS = 5;

// A filter is a status, a topic that a root has a card on, or an owner. They are kept in the address, so a view can be linked.
const view = { words: [], filters: new Set(), matches: [], page: 0 };

const cardText = (card) =>
  (card.text ??= [card.address, card.headline, card.diff?.map((line) => line[2]), card.chain, card.facts].flat(3).join("\n").toLowerCase());

// The cards that hold each word that the root's name and owners lack. Undefined if the root does not match.
function matchingCards(root) {
  const name = [root.name, ...root.owners].join("\n").toLowerCase();
  const words = view.words.filter((word) => !name.includes(word));
  if (!words.length) return root.cards;
  const cards = root.cards.filter((card) => words.every((word) => cardText(card).includes(word)));
  return cards.length ? cards : undefined;
}

const passes = (root, filter) => root.status === filter || (filter.startsWith("has:") && root.cards.some((card) => card.topic === filter.slice(4)));

// A root must pass one of the filters for owners, and one of the others.
function passesAll(root, filters) {
  const { true: owners, false: others } = Object.groupBy(filters, (filter) => filter.startsWith("owner:"));
  const isOwned = (filter) => (root.owners.length ? root.owners : [sweep.nobody]).includes(filter.slice("owner:".length));
  return (owners?.some(isOwned) ?? true) && (others?.some((filter) => passes(root, filter)) ?? true);
}

function rootElement(root, isOpen) {
  const totals = root.totals.map(([tally, words]) => element("span", tally === "new" ? "badge new" : "", words));
  if (["error", "denied"].includes(root.status)) totals.unshift(element("span", "", root.cards[0]?.headline));
  const summary = [element("span", `status ${root.status}`, root.status), element("code", "name", root.name), element("span", "owner faint", root.owners.join(", ")), element("span", "totals", totals)];
  return folding("root", summary, () => rootContents(root, matchingCards(root)), isOpen);
}

function showPage(page) {
  const { matches } = view;
  const [start, end] = [page * PAGE, Math.min((page + 1) * PAGE, matches.length)];
  const isOpen = matches.filter((root) => root.cards.length).length <= UNFOLDED_ROOTS;
  const rows = matches.slice(start, end).map((root) => rootElement(root, isOpen && root.cards.length));
  view.page = page;
  byId("roots").replaceChildren(...(rows.length ? rows : [element("p", "empty", "No root matches.")]));
  byId("pages").hidden = matches.length <= PAGE;
  byId("range").textContent = `${grouped(start + 1)}–${grouped(end)} of ${grouped(matches.length)}`;
  byId("previous").disabled = page === 0;
  byId("next").disabled = end === matches.length;
}

function show(query, filters) {
  if (byId("search").value !== query) byId("search").value = query;
  view.words = query.toLowerCase().split(/\s+/).filter(Boolean);
  view.filters = new Set(filters);
  view.matches = sweep.roots.filter((root) => {
    const isMatch = passesAll(root, filters) && Boolean(matchingCards(root));
    root.cell.classList.toggle("dimmed", !isMatch);
    return isMatch;
  });
  for (const toggle of document.querySelectorAll("[data-filter]")) toggle.ariaPressed = view.filters.has(toggle.dataset.filter);
  const [shown, all] = [view.matches.length, sweep.roots.length];
  byId("count").textContent = shown === all ? grouped(all) : `${grouped(shown)} of ${grouped(all)}`;
  showPage(0);
}

// Like `show`, for a change that the reader makes.
function choose(query, filters) {
  show(query, filters);
  const fields = new URLSearchParams([...(query ? [["q", query]] : []), ...filters.map((filter) => ["only", filter])]);
  history.replaceState(null, "", `#${fields}`);
}

function toggleFilter(filter) {
  choose(byId("search").value, view.filters.has(filter) ? [...view.filters].filter((other) => other !== filter) : [...view.filters, filter]);
}

function reveal(root) {
  if (!view.matches.includes(root)) choose("", []);
  const position = view.matches.indexOf(root);
  showPage(Math.floor(position / PAGE));
  const row = byId("roots").children[position % PAGE];
  row.unfold();
  row.firstChild.focus({ preventScroll: true });
  row.scrollIntoView({ block: "start" });
}

