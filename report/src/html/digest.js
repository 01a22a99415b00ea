// What a reviewer reads first: losses, failures, and what many roots share. Also the owners.

const PARTS_AT_ONCE = 8;
const ROOTS_AT_ONCE = 100;

// `order` is the roots in the order by which parts refer to them.
function partElement({ topic, owners, roots, cards }, order) {
  const link = (position) => button("link", () => reveal(order[position]), element("code", "", order[position].name));
  const links = () => inBatches(element("div", "links"), roots, ROOTS_AT_ONCE, link);
  const title = `${sweep.headings[topic]}${owners.length ? ` for ${owners.join(", ")}` : ""} in `;
  const heading = roots.length === 1 ? element("p", "faint", title, link(roots[0])) : folding("reach", title + counted(roots.length, "root"), links);
  return inBatches(element("div", "part", heading), cards, PARTS_AT_ONCE, (card) => cardElement(card, false));
}

function drawDigest() {
  const order = sweep.roots.toSorted((a, b) => a.position - b.position);
  const draw = (id, items, makeElement) => {
    byId(id).append(inBatches(element("div", "parts"), items, id === "losses" ? CARDS_AT_ONCE : PARTS_AT_ONCE, makeElement));
    byId(id).hidden = !items.length;
  };
  byId("losses").querySelector("h2").textContent = sweep.headings.loss;
  draw("losses", sweep.losses, (card) => cardElement(card, false));
  draw("failures", sweep.failures, (part) => partElement(part, order));
  draw("shared", sweep.shared, (part) => partElement(part, order));
}

function drawOwners() {
  const row = ([owner, roots, needAttention]) => {
    const filter = `owner:${owner}`;
    const made = button("rank", () => toggleFilter(filter), element("code", "", owner), element("span", "faint", `${grouped(needAttention)} of ${grouped(roots)}`));
    made.title = `${counted(needAttention, "root")} of ${grouped(roots)} to look at`;
    made.dataset.filter = filter;
    made.style.setProperty("--share", needAttention / roots);
    return made;
  };
  byId("owners").append(element("div", "rows", sweep.owners.toSorted((a, b) => b[2] - a[2]).map(row)));
  byId("owners").hidden = !sweep.owners.length;
}

