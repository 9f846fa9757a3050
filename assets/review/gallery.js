// The gallery, its filters and its pages.

import { button, count, direction, el, headline, likelihood, otherCells, pairs, picture, texts, verdictText } from "./parts.js";
import { PAGE } from "./queue.js";

const LISTS = {
  ranked: "Most suspect first",
  "spot check": "Spot check",
  conflicts: "Copies that disagree",
  copies: "All copies",
  unscored: "Not scored",
};

export function filterChoices(screen) {
  const { opened, filters, blind } = screen.queue;
  const choice = (name, title, options) =>
    el(
      "select",
      {
        "aria-label": title,
        onpointerdown: ({ currentTarget }) => currentTarget.classList.add("pointed"),
        onchange: ({ target }) => {
          if (target.classList.contains("pointed")) target.blur(); // the arrows then move among the cards
          screen.setFilter({ [name]: options[target.selectedIndex][0] });
        },
      },
      options.map(([value, text = value]) =>
        el("option", { selected: String(value ?? "") === String(filters[name] ?? "") }, text),
      ),
    );
  return [
    choice(
      "show",
      "List",
      Object.entries(LISTS).filter(([name]) => opened.lists[name] ?? true),
    ),
    !blind && !opened.style.is_class && choice("direction", "Direction", [["", "Any direction"], ["too high"], ["too low"]]),
    !blind &&
      opened.bands.length > 0 &&
      choice("band", "Label band", [
        [null, opened.style.is_class ? "Any class" : "Any label"],
        ...opened.bands.map(([from, to, text]) => [[from, to], text]),
      ]),
    !blind &&
      opened.reasons.length > 0 &&
      choice("reason", "Reason", [["", "Any reason"], ...opened.reasons.map((reason) => [reason])]),
    choice("decision", "Decision", [
      ["", "Any decision"],
      ["undecided"],
      ["keep", "kept"],
      ["correct", "corrected"],
      ["remove", "removed"],
      ["unsure"],
    ]),
  ];
}

export function pager(screen) {
  const { queue } = screen;
  const pages = Math.ceil(queue.opened.total / PAGE);
  const selectPage = () => {
    for (const card of queue.pages.get(queue.page) ?? [])
      if (!queue.verdicts.has(card.row) && !isAnothers(queue, card.row)) queue.selected.add(card.row);
    screen.draw();
  };
  return [
    button("Select page", null, selectPage),
    button("‹", null, () => queue.move((queue.page - 1) * PAGE), {
      "aria-label": "Previous page",
      disabled: queue.page === 0,
    }),
    el("span.page", {}, `${queue.page + 1} / ${count(pages)}`),
    button("›", null, () => queue.move((queue.page + 1) * PAGE), {
      "aria-label": "Next page",
      disabled: queue.page + 1 === pages,
    }),
  ];
}

export function galleryCards(screen) {
  const { queue } = screen;
  const nodes = (queue.pages.get(queue.page) ?? []).map((card, place) => [
    card,
    galleryCard(screen, card, queue.page * PAGE + place),
  ]);
  const inGroups = ["conflicts", "copies"].includes(queue.opened?.view.show);
  screen.parts.cards.classList.toggle("grouped", inGroups);
  screen.parts.cards.classList.toggle(
    "pictures",
    nodes.some(([card]) => card.picture),
  );
  if (!inGroups) {
    const isBeyond = ([card]) => card.rank > queue.opened.suspects && card.row !== queue.opened.view.first;
    const end = queue.opened?.view.show === "ranked" ? nodes.findIndex(isBeyond) : -1;
    const line = el(
      "p.end",
      {},
      end
        ? "The suspects end here. The rows below are probably right."
        : "These rows rank below the suspects, and are probably right.",
    );
    return nodes.flatMap(([, node], place) => (place === end ? [line, node] : [node]));
  }
  const groups = Map.groupBy(nodes, ([card]) => card.copyOf);
  return [...groups.values()].map((group) =>
    el(
      "div.group",
      { role: "group", "aria-label": "Copies of one picture" },
      group.map(([, node]) => node),
    ),
  );
}

const usualRange = ({ low, high }) => (low === high ? `usually ${low}` : `range ${low} to ${high}`);

function galleryCard(screen, card, index) {
  const only = (handler) => (event) => {
    event.stopPropagation();
    handler(event);
  };
  const quick = (text, title, action, value, disabled) =>
    button(
      text,
      null,
      only(() => screen.decide(action, value, [card])),
      { title, "aria-label": title, disabled, tabindex: -1, class: "decides" },
    );
  return el(
    "article.card",
    {
      "data-row": card.row,
      "data-index": index,
      title: [card.name, card.reason].filter(Boolean).join(": "),
      onclick: ({ shiftKey, ctrlKey, metaKey }) =>
        shiftKey || ctrlKey || metaKey ? screen.queue.tick(index, shiftKey) : screen.queue.move(index),
      ondblclick: ({ target }) => target.matches("img") && screen.enlarge(),
    },
    el(
      "header",
      {},
      el("span", {}, `#${card.rank}`),
      direction(card),
      el(
        "span.tick",
        { onclick: only((event) => screen.queue.tick(index, event.shiftKey)) },
        el("input", { type: "checkbox", tabindex: -1, "aria-label": `Tick ${card.name}` }),
      ),
    ),
    picture(card),
    el("div.heading", {}, headline(card)),
    otherCells(card),
    el("div.muted", {}, card.text?.low ? usualRange(card.text) : card.probability == null ? (card.reason ?? card.name) : likelihood(card.probability)),
    card.error_kind ? el("span.cause", {}, card.error_kind) : null,
    texts(card),
    !card.picture && pairs(card.values),
    el("div.aside"),
    el("div.verdict"),
    el(
      "footer",
      {},
      quick("Keep", "Keep the label", "keep", null, !card.text),
      quick("Accept", "Accept the suggested value", "correct", "suggested", card.suggested === undefined),
      quick("✕", "Remove the row", "remove", null, false),
    ),
  );
}

export function markCards(screen) {
  const { queue } = screen;
  for (const node of screen.parts.cards.querySelectorAll(".card")) {
    const index = Number(node.dataset.index);
    const { row } = queue.at(index);
    const [verdict, standing] = [queue.verdicts.get(row), queue.ledger.standings.get(row)];
    const text = standing?.short ?? (verdict ? verdictText(verdict, queue.opened.style) : "");
    const [isCurrent, typed] = [index === queue.index, screen.entry.drafts[row]?.value];
    const aside = typed && !isCurrent ? `${typed} typed, not entered` : whose(queue, row);
    if (node.dataset.verdict !== text) {
      node.querySelector(".verdict").textContent = node.dataset.verdict = text;
      node.querySelector(".heading").replaceChildren(headline(queue.at(index), queue.writtenText(row)));
    }
    if (node.dataset.aside !== aside) node.querySelector(".aside").textContent = node.dataset.aside = aside;
    node.classList.toggle("anothers", isAnothers(queue, row));
    node.querySelector("input").checked = queue.selected.has(row);
    if (isCurrent !== node.classList.contains("current") && node.classList.toggle("current", isCurrent))
      scrollToCard(screen, node);
  }
}

const isHeld = (queue, row) => Boolean(queue.claimed?.some(([, held]) => held === row));

const isAnothers = (queue, row) => queue.takers.has(row) && !isHeld(queue, row) && !queue.verdicts.has(row);

function whose(queue, row) {
  if (isAnothers(queue, row)) return `With ${queue.takers.get(row).join(", ")}`;
  return isHeld(queue, row) && !queue.verdicts.has(row) ? "Yours" : "";
}

// Scrolls the gallery alone: scrollIntoView would drag the whole page along.
function scrollToCard(screen, node) {
  const [box, frame] = [node.getBoundingClientRect(), screen.parts.cards.getBoundingClientRect()];
  screen.parts.cards.scrollTop +=
    Math.min(0, box.top - frame.top - 6) + Math.max(0, box.bottom - frame.bottom + 6);
}
