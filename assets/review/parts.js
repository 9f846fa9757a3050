// The pieces of the screen. All text goes in as text nodes, never as HTML.

import { showNumber } from "./numbers.js";

export function el(tag, attributes = {}, ...children) {
  const [name, ...classes] = tag.split(".");
  const node = document.createElement(name);
  node.classList.add(...classes);
  for (const [key, value] of Object.entries(attributes)) {
    if (key.startsWith("on")) node.addEventListener(key.slice(2), value);
    else if (value !== false && value != null) node.setAttribute(key, value === true ? "" : value);
  }
  node.append(...children.flat().filter((child) => child != null && child !== false));
  return node;
}

export const count = (number) => Math.round(number).toLocaleString("en");

export function likelihood(probability) {
  return `${probability < 0.005 ? "under 1" : Math.min(99, Math.round(100 * probability))}% likely wrong`;
}

export function button(text, key, onclick, attributes = {}) {
  return el("button", { type: "button", onclick, ...attributes }, text, key && el("kbd", {}, key));
}

export function verdictText({ action, value, isPending, cells = [] }, style) {
  const shown = value === null ? "" : showNumber(value, style);
  if (isPending && action === "correct") return `Answered ${shown}`;
  const kept = shown ? `✓ Kept: ${shown} is close enough` : "✓ Kept";
  const set = `✎ Set to ${shown}${cells.length ? `, and ${cells.join(", ")} mended` : ""}`;
  return { keep: kept, correct: set, remove: "✕ Removed", unsure: "? Unsure" }[action];
}

export function direction(card) {
  if (!card.direction) return null;
  return el("span.direction", {}, `${card.direction === "too high" ? "▲" : "▼"} ${card.direction}`);
}

// `written` is the value that the cleaned file will hold, where that is not the label.
export function headline(card, written) {
  if (!card.text) return el("div.headline", {}, el("b.muted", {}, "hidden"));
  const { label } = card.text;
  const isAsItIs = card.cells.length > 0 && card.suggested === card.label;
  const suggested = written ?? (isAsItIs ? undefined : card.text.suggested);
  return el(
    "div.headline",
    {},
    el("b.label", {}, label || "no label"),
    suggested && el("span.muted", {}, "→"),
    suggested && el("b.suggested", {}, suggested),
    written && el("span.muted.written", {}, "will be written"),
  );
}

// The cells beside the label that accepting the suggestion changes.
export function otherCells(card) {
  return (card.cells ?? []).map(([name, now, mended]) =>
    el(
      "div.other",
      {},
      el("span.name", {}, name),
      el("b.label", {}, now),
      el("span.muted", {}, "→"),
      el("b.suggested", {}, mended),
    ),
  );
}

export function pairs(values) {
  return el(
    "dl",
    {},
    values.flatMap(([name, value]) => [el("dt", { title: name }, name), el("dd", { title: value }, value)]),
  );
}

export function texts(card) {
  const named = ([name, text]) =>
    el("blockquote.text", { dir: "auto" }, card.texts.length > 1 && el("span.name", {}, `${name}: `), text);
  return card.texts.map(named);
}

export function picture(card, attributes = {}) {
  return card.picture && el("img", { src: card.picture, alt: card.name, ...attributes });
}

// The label against its plausible range. A wild label is pinned to the edge, so the range stays visible.
export function rangeBar(card) {
  if (card.low === undefined) return null;
  const width = card.high - card.low || Math.abs(card.label - card.low) / 4 || 1;
  const label = Math.max(card.low - 4 * width, Math.min(card.high + 4 * width, card.label));
  const [from, to] = [Math.min(label, card.low) - width / 3, Math.max(label, card.high) + width / 3];
  const at = (value) => (100 * (value - from)) / (to - from);
  const caption = `Plausible: ${card.text.low} to ${card.text.high}`;
  return el(
    "div.range",
    { role: "img", "aria-label": `${caption}. The label is ${card.text.label}.` },
    el(
      "div.track",
      {},
      el("i.plausible", { style: `left:${at(card.low)}%;width:${at(card.high) - at(card.low)}%` }),
      el("i.guess", { style: `left:${at(card.suggested)}%` }),
      el("i.given", { style: `left:${at(label)}%` }),
    ),
    el(
      "div.legend",
      {},
      el("span", {}, caption),
      el("span.direction", {}, `◆ label${label === card.label ? "" : ", far off this scale"}`),
    ),
  );
}

const marked = ({ label, mark }) => (mark ? `${label} (${mark})` : label);

export function similarRows(card, detail, labelName) {
  if (!detail.similar.length) return null;
  if (card.picture) {
    const figures = detail.similar.map((row) =>
      el("figure", { title: row.name }, picture(row), el("figcaption", {}, marked(row))),
    );
    return [el("h4", {}, "Look-alikes and their labels"), el("div.alikes", {}, figures)];
  }
  if (card.texts.length) {
    const written = (row) => row.values.filter(([name]) => card.texts.some(([own]) => own === name));
    const alike = (row) =>
      el("p.alike", {}, el("b", {}, marked(row)), " ", written(row).map(([, text]) => el("span", { dir: "auto" }, text)));
    return [el("h4", {}, "Similar texts and their labels"), ...detail.similar.map(alike)];
  }
  const line = (label, values, tag = "td") =>
    el(
      "tr",
      {},
      [label, ...values].map((text) => el(tag, { title: text }, text)),
    );
  const shown = (row) => row.values.slice(0, 3).map(([, value]) => value);
  const own = line(card.text?.label ?? "", shown(detail));
  own.className = "own";
  return [
    el("h4", {}, "This row, and the most similar ones"),
    el(
      "table",
      {},
      line(
        labelName,
        detail.values.slice(0, 3).map(([name]) => name),
        "th",
      ),
      own,
      detail.similar.map((row) => line(marked(row), shown(row))),
    ),
  ];
}

export function keyList() {
  const keys = [
    ["K", "Keep: the label is right"],
    ["A", "Accept the suggested value"],
    ["42 ⏎", "Correct to the number typed"],
    ["1 2 3", "Give the grade or class that has that key"],
    ["/", "Find a class by its name"],
    ["X", "Remove the row"],
    ["S", "Unsure"],
    ["U", "Undo"],
    ["N", "Write a note or a reason"],
    ["← → ↑ ↓", "Move"],
    ["PgUp PgDn", "Turn the page"],
    ["Space", "Tick a card; Shift-click ticks a run. The next key decides them all"],
    ["E", "Enlarge the picture"],
    ["Esc", "Clear the typed value, or the ticks"],
    ["?", "This list"],
  ];
  return [
    el("h3", {}, "Keys"),
    el(
      "table",
      {},
      keys.map(([key, text]) => el("tr", {}, el("td", {}, el("kbd", {}, key)), el("td", {}, text))),
    ),
  ];
}
