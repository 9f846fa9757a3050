// The focus view: one row, and what is needed to judge it.

import { choiceButtons } from "./choices.js";
import { typicalRows } from "./classes.js";
import { showNumber } from "./numbers.js";
import {
  button,
  count,
  direction,
  el,
  headline,
  likelihood,
  otherCells,
  pairs,
  picture,
  rangeBar,
  similarRows,
  texts,
  verdictText,
} from "./parts.js";
import { historyChart } from "./subject.js";

export const REMOVAL_REASONS = [
  "No face or subject",
  "Unusable picture or row",
  "Duplicate",
  "Label cannot be known",
];

const BLIND_VALUE = "Blind review: type the value that you would give, then press Enter.";
const BLIND_CLASS = "Blind review: choose the class that you would give.";

export function subjectView(screen, card) {
  const { opened, ledger, takers } = screen.queue;
  if (opened?.total === 0) return [el("p", {}, "No rows are in this list."), whatNext(screen)];
  if (!card) return el("p.muted", {}, "Loading…");
  const [verdict, standing] = [ledger.verdicts.get(card.row), ledger.standings.get(card.row)];
  // The score's opinion says nothing once someone has looked.
  const isOpen = !standing && (!verdict || verdict.action === "unsure");
  const isElsewhere = card.cells?.length > 0 && card.suggested === card.label;
  const chance = isOpen && !isElsewhere && card.probability != null && likelihood(card.probability);
  const where = new Set([`Rank ${count(card.rank)}`, card.name, card.place]);
  return [
    guidance(screen, card),
    el(
      "div.lead",
      {},
      picture(card, { onclick: () => screen.enlarge(), title: "Enlarge (E)" }),
      el(
        "div",
        {},
        el("div.muted.where", {}, [...where].join(" · ")),
        el("div.name", {}, screen.settings.label),
        headline(card, screen.queue.writtenText(card.row)),
        otherCells(card),
        el(
          "div.tags",
          {},
          direction(card),
          chance && el("span", {}, chance),
          takers.has(card.row) && el("span.muted", {}, `also with ${takers.get(card.row).join(", ")}`),
          verdict && el("span.verdict", {}, verdictText(verdict, opened.style)),
        ),
      ),
    ),
    standing && el("p.banner.standing", {}, standing.text),
    texts(card),
    !opened.style.grades.length && rangeBar(card),
    el("p.reason", {}, card.reason ?? (opened.style.is_class ? BLIND_CLASS : BLIND_VALUE)),
  ];
}

function guidance(screen, card) {
  const { opened, finished, progress, isPlain, verdicts } = screen.queue;
  if (finished) return whatNext(screen, "That was the last row in this list. ");
  if (opened.view.show === "spot check")
    return el("p.banner", {}, "Spot check: random rows. Judge each on its merits, and skip none.");
  if (!isPlain || card.rank <= progress.suspects || card.row === opened.view.first || verdicts.has(card.row))
    return null;
  return whatNext(screen, progress.suspects ? "This row ranks below the suspects. " : "");
}

function whatNext(screen, opening = "") {
  const { progress, status, opened, isWhole } = screen.queue;
  const left = progress.suspects - (opened.team.overlap === null ? progress.done : progress.byAll);
  if (left > 0) {
    const text = `${count(left)} ${left === 1 ? "suspect is" : "suspects are"} still undecided. `;
    const back = isWhole && button("Go there", null, () => screen.openList({ show: "ranked" }));
    return el("p.banner", {}, opening, text, back);
  }
  if (status?.spotChecked) {
    const goOn =
      !screen.queue.isPlain &&
      isWhole &&
      button("Go on down the ranking", null, () => screen.openList({ show: "ranked" }));
    const leave = screen.settings.canExport && button("Export", null, () => screen.goToExport());
    return el("p.banner", {}, opening, "The suspects and a spot check are done. ", goOn, " ", leave);
  }
  const check = button("Check random rows", null, () => screen.spotCheck());
  return el("p.banner", {}, opening, "Before you export: ", check);
}

function accepted(card) {
  if (!card?.cells?.length) return card?.text?.suggested;
  const changes = card.cells.length + (card.suggested !== card.label);
  return changes === 1 ? card.cells[0][2] : changes === 2 ? "both" : `all ${changes}`;
}

export function actionButtons(screen) {
  const { targets, queue } = screen;
  const [none, ticked] = [!targets.length, queue.selected.size];
  const repaired = none ? undefined : queue.ledger.standings.get(targets[0].row)?.repaired;
  const kept = repaired !== undefined && showNumber(repaired, queue.opened.style);
  const titled = (verb, value) => [verb, ticked ? `${ticked} ticked` : value].filter(Boolean).join(" ");
  const action = (text, key, onclick, disabled, kind = "") =>
    button(text, key, onclick, { disabled, class: `decides ${kind}` });
  return [
    ticked > 0 &&
      el(
        "p.banner",
        {},
        `The next decision is for the ${ticked === 1 ? "ticked card" : `${ticked} ticked cards`}. `,
        button("Clear", "Esc", () => queue.untick()),
      ),
    choiceButtons(screen),
    action(
      titled("Keep", kept),
      "K",
      () => screen.decide("keep"),
      none || targets.some((card) => !card.text),
    ),
    action(
      titled("Accept", accepted(targets[0])),
      "A",
      () => screen.decide("correct", "suggested"),
      !targets.some((card) => card.suggested !== undefined),
      "primary",
    ),
    action("Remove", "X", () => screen.decide("remove"), none),
    action("Unsure", "S", () => screen.decide("unsure"), none),
    action("Undo", "U", () => screen.undo(), !queue.ledger.history.length),
  ];
}

export function lastDecision(screen, { verdicts, via, event }) {
  if (via === "cause") return "Last: a shared cause was decided. Undo takes back all its rows.";
  const { queue } = screen;
  const [isOne, first] = [verdicts.length === 1, queue.verdicts.get(verdicts[0].row) ?? verdicts[0]];
  const card = isOne && [...queue.pages.values()].flat().find((each) => each.row === first.row);
  const was = card?.text?.label && first.action !== "remove" ? `; its label was ${card.text.label}` : "";
  const what = !isOne && first.action === "correct" ? "✎ Corrected" : verdictText(first, queue.opened.style);
  const reason = (text) => button(text, null, () => queue.explainLast(text), { class: "why" });
  return [
    `Last: ${isOne ? (card?.name ?? `rank ${count(first.rank)}`) : `${verdicts.length} rows`} ${what}${was}. `,
    first.action === "remove" &&
      (event?.note
        ? `Reason: ${event.note}`
        : el(
            "span",
            { role: "group", "aria-label": "Reason to remove" },
            "Why? ",
            REMOVAL_REASONS.map(reason),
          )),
  ];
}

export function contextView(screen, card, detail) {
  const values = detail.values.filter(([name]) => !card.texts.some(([shown]) => shown === name));
  return [
    [...detail.others, ...detail.notes].map((line) => el("p.remark", {}, line)),
    detail.history && historyChart(card, detail.history),
    typicalRows(card, detail),
    similarRows(card, detail, screen.settings.label),
    values.length > 0 && [el("h4", {}, "Its values"), pairs(values)],
  ];
}
