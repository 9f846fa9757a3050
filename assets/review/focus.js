// The focus view: one row, and what is needed to judge it.

import { button, count, direction, el, headline, pairs, picture, rangeBar, similarRows, verdictText } from "./parts.js";

export const REMOVAL_REASONS = [
  "No face or subject",
  "Unusable picture or row",
  "Duplicate",
  "Label cannot be known",
];

export function subjectView(screen, card, verdict) {
  const { opened, finished } = screen.queue;
  if (opened?.total === 0) return el("p", {}, "No rows are in this list. Change the filters to see others.");
  if (!card) return el("p.muted", {}, "Loading…");
  const isBeyond = card.rank > opened.suspects && opened.view.show === "ranked";
  const chance =
    card.probability != null && `${Math.min(99, Math.round(100 * card.probability))}% likely wrong`;
  return [
    finished &&
      el(
        "p.banner",
        {},
        "That was the last row in this list. Export the cleaned file, or choose another list.",
      ),
    !finished && isBeyond && el("p.banner", {}, "This row ranks below the suspects, and is probably right."),
    el(
      "div.lead",
      {},
      picture(card, { onclick: () => screen.enlarge(), title: "Enlarge (E)" }),
      el(
        "div",
        {},
        el("div.muted", {}, `Rank ${count(card.rank)} · row ${card.row}`),
        el("div.name", {}, screen.settings.label),
        headline(card),
        el("div.tags", {}, direction(card), chance && el("span", {}, chance)),
        verdict && el("div.verdict", {}, verdictText(verdict)),
      ),
    ),
    rangeBar(card),
    el("p.reason", {}, card.reason ?? "Blind review: type the value that you would give, then press Enter."),
  ];
}

export function actionButtons(screen) {
  const { targets, queue } = screen;
  const none = !targets.length;
  const accept =
    targets.length === 1 && targets[0].text?.suggested ? `Accept ${targets[0].text.suggested}` : "Accept";
  const clear = () => {
    queue.selected.clear();
    screen.draw();
  };
  return [
    queue.selected.size > 0 &&
      el(
        "p.banner",
        {},
        `${queue.selected.size} selected: decided together, undone together. `,
        button("Clear", "Esc", clear),
      ),
    button("Keep", "K", () => screen.decide("keep"), {
      disabled: none || targets.some((card) => !card.text),
    }),
    button(accept, "A", () => screen.decide("correct", "suggested"), {
      class: "primary",
      disabled: !targets.some((card) => card.suggested !== undefined),
    }),
    button("Remove", "X", () => screen.decide("remove"), { disabled: none }),
    button("Unsure", "S", () => screen.decide("unsure"), { disabled: none }),
    button("Undo", "U", () => queue.undo(), { disabled: !queue.history.length }),
  ];
}

export function lastDecision(screen, { verdicts }) {
  const [first] = verdicts;
  const card = [...screen.queue.pages.values()].flat().find((each) => each.row === first.row);
  const was = verdicts.length === 1 && card?.text?.label ? `; its label was ${card.text.label}` : "";
  const what = verdicts.length > 1 && first.action === "correct" ? "✎ Corrected" : verdictText(first);
  const explain = (reason) => {
    for (const { row } of verdicts) screen.queue.note(row, reason);
    screen.parts.last.replaceChildren(`Reason saved: ${reason}`);
  };
  return [
    `Last: ${verdicts.length > 1 ? `${verdicts.length} rows` : `row ${first.row}`} ${what}${was}. `,
    first.action === "remove" && [
      "Why? ",
      REMOVAL_REASONS.map((reason) => button(reason, null, () => explain(reason))),
    ],
  ].flat(2);
}

export function contextView(screen, card, detail) {
  return [
    [...detail.others, ...detail.notes].map((line) => el("p.remark", {}, line)),
    similarRows(card, detail, screen.settings.label),
    detail.values.length > 0 && [el("h4", {}, "Its values"), pairs(detail.values)],
  ];
}
