// What only classes have: the matrix of their confusions, and typical rows of two of them side by side.

import { showNumber } from "./numbers.js";
import { count, el, pairs, picture } from "./parts.js";

export function confusionMatrix(screen) {
  const { confusions, style, view } = screen.queue.opened;
  if (!confusions?.cells.length) return null;
  const { classes, cells, others } = confusions;
  const name = (value) => showNumber(value, style);
  const most = Math.max(...cells.map(([, , rows]) => rows));
  const cell = (given, suggested) => {
    const [, , rows] = cells.find((each) => each[0] === given && each[1] === suggested) ?? [];
    if (!rows) return el(given === suggested ? "td.same" : "td");
    const isChosen = String(view.pair) === String([given, suggested]);
    const title = `${count(rows)} labelled ${name(given)} that look like ${name(suggested)}`;
    const attributes = {
      type: "button",
      title,
      "aria-label": title,
      "aria-pressed": String(isChosen),
      style: `--share:${Math.round(12 + (58 * rows) / most)}%`,
      onclick: () => screen.setFilter({ pair: isChosen ? null : [given, suggested] }),
    };
    return el("td", {}, el("button", attributes, count(rows)));
  };
  const heading = (value, scope) => el("th", { scope, title: name(value) }, el("span", {}, name(value)));
  const chosen = view.pair && `: labelled ${name(view.pair[0])}, like ${name(view.pair[1])}`;
  return el(
    "details",
    {
      open: screen.showsMatrix ?? Boolean(view.pair),
      ontoggle: ({ target }) => {
        screen.showsMatrix = target.open;
      },
    },
    el("summary", { onclick: ({ currentTarget, detail }) => detail && currentTarget.blur() }, "Confusions", chosen),
    el(
      classes.some((value) => name(value).length > 3) ? "table.long" : "table",
      {},
      el("tr", {}, el("td.corner", {}, "Given ↓ Likely →"), classes.map((value) => heading(value, "col"))),
      classes.map((given) => el("tr", {}, heading(given, "row"), classes.map((each) => cell(given, each)))),
    ),
    el(
      "p.muted",
      {},
      view.pair ? "Click the cell again to see all suspects." : "Click a cell to review only its suspects.",
      others > 0 && ` ${count(others)} more are in other classes.`,
    ),
  );
}

export function typicalRows(card, detail) {
  if (!detail.typical?.some(({ rows }) => rows.length)) return null;
  const isText = ([name]) => card.texts.some(([own]) => own === name);
  const example = (row) => {
    if (row.picture) return picture(row, { title: row.name });
    const written = row.values.filter(isText).map(([, text]) => el("p.alike", { dir: "auto" }, text));
    return written.length ? written : pairs(row.values.slice(0, 3));
  };
  const side = ({ name, role, rows }) =>
    el(
      "section",
      {},
      el("h4", { title: name }, `Typical ${name}`, el("span.muted", {}, ` (${role})`)),
      el(card.picture ? "div.pictures" : "div", {}, rows.length ? rows.flatMap(example) : el("p.muted", {}, "No other row has it.")),
    );
  return el("div.typical", {}, detail.typical.map(side));
}
