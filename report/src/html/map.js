// The map: one cell for each root, in boxes for their folders.

const MOST_FOLDERS = 60;
const LABELLED_ROOTS = 60;

// The deepest level of folders that still gives few enough boxes.
function foldersOf(roots) {
  const parents = new Map(roots.map((root) => [root, root.name.split("/").slice(0, -1)]));
  const at = (depth) => Map.groupBy(roots, (root) => parents.get(root).slice(0, depth).join("/"));
  for (const depth of [4, 3, 2, 1]) {
    const folders = at(depth);
    if (folders.size <= Math.min(MOST_FOLDERS, Math.max(3, roots.length / 3))) return folders;
  }
  return at(0);
}

function drawMap(open) {
  const map = byId("map");
  const roots = sweep.roots.toSorted((a, b) => (a.name < b.name ? -1 : 1));
  const isLabelled = roots.length <= LABELLED_ROOTS;
  map.className = isLabelled ? "labelled" : roots.length > 1500 ? "dense" : "";
  const order = [];
  for (const [folder, members] of foldersOf(roots)) {
    const cells = members.map((root) => {
      root.cell = element("div", `cell ${root.status}`, isLabelled && root.name.slice(folder ? folder.length + 1 : 0));
      Object.assign(root.cell, { id: `cell-${order.length}`, role: "option", ariaLabel: plain(`${root.name}: ${root.status}`), position: order.length });
      order.push(root);
      return root.cell;
    });
    const label = element("div", "folder-name", element("span", "", `${folder || "."}/`), element("span", "", grouped(members.length)));
    const box = element("div", "folder", label, element("div", "cells", cells));
    Object.assign(box, { role: "group", ariaLabel: plain(folder || ".") });
    box.style.setProperty("--across", Math.ceil(Math.sqrt(members.length * 3)));
    map.append(box);
  }

  const describe = (root) => {
    const words = root ? [element("code", "", root.name), ` ${[root.status, ...root.totals.map(([, words]) => words)].join(" · ")}`] : [];
    byId("readout").replaceChildren(element("span", "", words));
  };
  let current = 0;
  const moveTo = (position) => {
    if (!order[position]) return;
    order[current].cell.ariaSelected = null;
    const { cell } = order[(current = position)];
    cell.ariaSelected = "true";
    map.setAttribute("aria-activedescendant", cell.id);
    describe(order[current]);
  };
  // The next cell up or down that lies in the same column, or else the next folder's.
  const vertical = (step) => {
    const { offsetLeft, offsetTop, parentNode } = order[current].cell;
    let position = current + step;
    const isPassed = (cell) => cell.parentNode === parentNode && (cell.offsetTop === offsetTop || (cell.offsetLeft - offsetLeft) * step < 0);
    while (order[position] && isPassed(order[position].cell)) position += step;
    return position;
  };
  const MOVES = {
    ArrowLeft: () => current - 1,
    ArrowRight: () => current + 1,
    ArrowUp: () => vertical(-1),
    ArrowDown: () => vertical(1),
    Home: () => 0,
    End: () => order.length - 1,
  };
  map.onfocus = () => moveTo(current);
  map.onmouseover = ({ target }) => describe(order[target.position]);
  map.onmouseleave = () => describe();
  map.onclick = ({ target }) => order[target.position] && (moveTo(target.position), open(order[current]));
  map.onkeydown = (event) => {
    if (!order.length || !(event.key === "Enter" || event.key in MOVES)) return;
    event.preventDefault();
    if (event.key === "Enter") return open(order[current]);
    moveTo(MOVES[event.key]());
    order[current].cell.scrollIntoView({ block: "nearest" });
  };
}

