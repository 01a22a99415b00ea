// The data, and the elements that show one root's details.

const sweep = JSON.parse(document.getElementById("sweep").textContent);
const byId = (id) => document.getElementById(id);
const grouped = (number) => number.toLocaleString("en");
const counted = (number, noun) => `${grouped(number)} ${noun}${number === 1 ? "" : "s"}`;

// Control characters, and those that reorder a line, could make one name look like another.
const plain = (text) =>
  text.replace(
    /[\0-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]/g,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );

// Every element is made here. A child that is a string becomes text, never markup.
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  for (const child of children.flat()) if (child) made.append(typeof child === "string" ? plain(child) : child);
  return made;
}

function button(className, action, ...children) {
  const made = element("button", className, ...children);
  made.type = "button";
  made.onclick = action;
  return made;
}

// A box that makes its contents only when it is first opened.
function folding(className, summary, makeContents, isOpen) {
  const box = element("details", className, element("summary", "", summary));
  box.unfold = () => {
    if (box.children.length === 1) box.append(element("div", "contents", makeContents()));
    box.open = true;
  };
  box.ontoggle = () => box.open && box.unfold();
  if (isOpen) box.unfold();
  return box;
}

const TONES = { "+": "add", "=": "add", "-": "remove", "-/+": "remove", "+/-": "remove", x: "remove", "~": "change", "!": "change", "#": "note" };

// A note on a long line has its changed parts as [-old-]{+new+}.
const changedParts = (text) =>
  text.split(/(\[-.*?-\]|\{\+.*?\+\})/).map((part, index) => (index % 2 ? element(part[0] === "[" ? "del" : "ins", "", part.slice(2, -2)) : part));

function diffLine([sign, depth, text, forcesReplacement]) {
  const mark = element("span", "sign", sign === "#" ? " " : sign);
  const sides = sign === "~" && text.match(/^(.*? = )("(?:[^"\\]|\\.)*"|[^\s"]+) -> (.*)$/);
  const words = sides ? [sides[1], element("del", "", sides[2]), " → ", element("ins", "", sides[3])] : sign === "#" ? changedParts(text) : [text];
  const forces = forcesReplacement && element("span", "forces", " # forces replacement");
  return element("div", `line ${TONES[sign] ?? ""}`, mark, element("span", "", "  ".repeat(depth), words, forces));
}

function cardContents({ diff, chain, facts = [] }) {
  const hop = ([address, place, remark]) =>
    element("li", "", element("code", "", address), element("span", "faint", place), element("em", "", remark));
  const fact = ([label, text]) => {
    const isCode = ["source", "apply first", "at", "with", "born in", "rule", "instances", "shown for", "differs in"].includes(label);
    return label ? element("p", "fact", element("span", "faint", label), element(isCode ? "code" : "span", "", text)) : element("p", "prose", text);
  };
  return [diff && element("div", "diff", diff.map(diffLine)), chain && element("ol", "chain", chain.map(hop)), ...facts.map(fact)];
}

function cardElement(card, isOpen) {
  const heading = [
    element("span", `symbol ${TONES[card.symbol] ?? ""}`, card.symbol),
    element("span", "sentence", element("code", "", card.address), card.address && " ", card.headline),
    card.age && element("span", card.age === "new" ? "badge new" : "badge", card.age),
  ];
  if (!card.diff && !card.chain && !card.facts) return element("div", "card bare", heading);
  return folding("card", heading, () => cardContents(card), isOpen);
}

// Adds an element for each item to `parent`, `size` at a time.
function inBatches(parent, items, size, makeElement, start = 0) {
  const end = start + size;
  parent.append(...items.slice(start, end).map((item) => makeElement(item)));
  if (end < items.length) {
    const more = button("more", () => (more.remove(), inBatches(parent, items, size, makeElement, end)), `Show more (${grouped(items.length - end)} left)`);
    parent.append(more);
  }
  return parent;
}

const CARDS_AT_ONCE = 200;
const UNFOLDED_CARDS = 10;

function topicElement(topic, cards) {
  const isOpen = cards.length <= (["change", "warning"].includes(topic) ? 1 : UNFOLDED_CARDS);
  return inBatches(element("section", "topic", element("h3", "", sweep.headings[topic])), cards, CARDS_AT_ONCE, (card) => cardElement(card, isOpen));
}

function rootContents(root, cards) {
  const [diffs, items] = root.left_out;
  const leftOut = [items && counted(items, "item"), diffs && `the diffs of ${counted(diffs, "change")}`].filter(Boolean);
  const notes = [
    cards.length < root.cards.length && `The search hides ${counted(root.cards.length - cards.length, "other item")}.`,
    leftOut.length && `Left out to keep this page quick: ${leftOut.join(", and ")}. --verbose puts everything in.`,
    !root.cards.length && !leftOut.length && "Nothing to report.",
  ];
  const topics = [...Map.groupBy(cards, (card) => card.topic)].map(([topic, cards]) => topicElement(topic, cards));
  return [...topics, ...notes.map((note) => note && element("p", "faint", note))];
}

