// The review screen: a status strip, filters, the focus view and the gallery.

const REMOVAL_REASONS = ["No face or subject", "Unusable picture or row", "Duplicate", "Label cannot be known"];
const LISTS = { ranked: "Most suspect first", "spot check": "Spot check", conflicts: "Copies that disagree", copies: "All copies", unscored: "Not scored" };

class Screen {
  constructor(root, settings) {
    this.settings = settings;
    this.outbox = new Outbox(settings.owner);
    this.queue = new Queue(this.outbox, settings.show, () => this.update());
    this.line = new Line(this.outbox, () => this.queue.questions(), (reply, request) => this.replied(reply, request), () => this.silent());
    this.drawn = {};
    this.value = el("input.value", { placeholder: "Type a value", "aria-label": "Corrected value", inputmode: "decimal", autocomplete: "off" });
    this.note = el("input.note", { placeholder: "Note, or reason to remove (N)", "aria-label": "Note", list: "reasons", maxlength: 2000 });
    this.parts = Object.fromEntries(["strip", "filters", "subject", "actions", "last", "context", "cards", "pager"].map((name) => [name, el(`div.${name}`)]));
    this.dialog = el("dialog", { onclick: () => this.dialog.close() });
    const { strip, filters, subject, actions, last, context, cards, pager } = this.parts;
    const entry = el("div.entry", {}, this.value, button("Set", "⏎", () => this.commitValue()), this.note);
    const reasons = el("datalist", { id: "reasons" }, REMOVAL_REASONS.map((value) => el("option", { value })));
    this.focusView = el("section.focus", { "aria-label": "The row under review" }, subject, actions, entry, last, context);
    this.node = el("div.desk", {}, strip, el("div.panes", {}, this.focusView, el("section.gallery", {}, el("div.toolbar", {}, filters, pager), cards)), reasons, this.dialog);
    // A button that kept the focus after a click would fire again on Space or Enter.
    this.node.addEventListener("click", (event) => event.detail && event.target.closest("button, [type=checkbox]")?.blur());
    root.append(this.node);
  }

  replied(reply, request) {
    this.isSilent = false;
    this.queue.absorb(reply, request);
    if (reply.enlarged && this.dialog.open) this.dialog.querySelector("img")?.setAttribute("src", reply.enlarged);
    this.draw();
  }

  silent() {
    this.isSilent = true;
    this.draw();
  }

  update() {
    this.draw();
    this.line.flush();
  }

  // What a decision applies to: the selected cards, or else the one in focus.
  get targets() {
    const { selected, current, finished } = this.queue;
    return selected.size ? [...selected] : current && !finished ? [current] : [];
  }

  decide(action, value = null, cards = this.targets) {
    if (action === "keep" && cards.some((card) => !card.text)) return;
    const note = this.note.value.trim();
    this.clearEntry();
    this.queue.decide(cards, action, value, note);
  }

  commitValue() {
    const number = parseNumber(this.value.value, this.settings.decimal);
    this.value.setCustomValidity(number === null ? "Type a number, such as 4.5" : "");
    if (this.value.reportValidity()) this.decide("correct", number);
  }

  commitNote() {
    const [card, text] = [this.queue.current, this.note.value.trim()];
    this.clearEntry();
    if (card && text) this.queue.note(card.row, text);
  }

  clearEntry() {
    for (const input of [this.value, this.note]) {
      input.value = "";
      input.setCustomValidity("");
      input.blur();
    }
  }

  toggle(index, extend = false) {
    const { queue } = this;
    const from = extend && this.anchor !== undefined ? this.anchor : index;
    const selecting = !queue.selected.has(queue.at(index));
    for (let i = Math.min(from, index); i <= Math.max(from, index); i += 1) {
      if (queue.at(i)) queue.selected[selecting ? "add" : "delete"](queue.at(i));
    }
    this.anchor = index;
    this.draw();
  }

  enlarge() {
    const card = this.queue.current;
    if (!card?.picture) return;
    this.show([picture(card, { class: "enlarged" }), headline(card)]);
    this.queue.enlarge = card.row;
    this.line.flush();
  }

  show(content) {
    this.dialog.replaceChildren(...content);
    if (!this.dialog.open) this.dialog.showModal();
  }

  get columns() {
    const tops = [...this.parts.cards.querySelectorAll(".card")].map((card) => card.getBoundingClientRect().top);
    return tops.filter((top) => top === tops[0]).length || 1;
  }

  // A part is rebuilt only when something that it shows has changed.
  redraw(name, inputs, build) {
    if (this.drawn[name]?.every((input, i) => input === inputs[i])) return false;
    this.drawn[name] = inputs;
    this.parts[name].replaceChildren(...[build()].flat(2).filter(Boolean));
    return true;
  }

  draw() {
    const { queue } = this;
    const card = queue.current;
    const verdict = card && queue.verdicts.get(card.row);
    const detail = card && queue.details.get(card.row);
    const last = queue.history.at(-1);
    if (this.focusView.dataset.row !== String(card?.row ?? "")) this.clearEntry();
    this.focusView.dataset.row = card?.row ?? "";
    this.redraw("strip", [queue.opened, last, queue.status, queue.error, this.isSilent, this.outbox.events.length], () => this.strip());
    this.redraw("filters", [queue.opened], () => queue.opened && this.filters());
    this.redraw("pager", [queue.opened, queue.page], () => queue.opened?.total && this.pager());
    this.redraw("subject", [card, verdict, queue.finished, queue.opened], () => this.subject(card, verdict));
    this.redraw("actions", [card, queue.selected.size, last, queue.finished], () => this.actions());
    this.redraw("last", [last, queue.pages.get(queue.page)], () => last && this.lastDecision(last));
    this.redraw("context", [card, detail], () => detail && this.context(card, detail));
    this.redraw("cards", [queue.opened, queue.pages.get(queue.page)], () => this.cards());
    this.markCards();
  }

  strip() {
    const { opened, verdicts, status, pace, error } = this.queue;
    const unsaved = this.outbox.events.length;
    const trouble = error || (this.isSilent && "Waiting for the server.");
    const saving = el(trouble ? "span.saving.direction" : "span.saving", { role: "status" }, unsaved ? `${unsaved} not yet saved` : "✓ All saved", trouble && `. ${trouble}`);
    if (!opened) return saving;
    const done = [...verdicts.values()].filter((verdict) => verdict.rank <= opened.suspects).length;
    const beyond = verdicts.size - done;
    return [
      opened.suspects > 0 && el("progress", { max: opened.suspects, value: done, "aria-label": "Suspects reviewed" }),
      el("span", {}, el("b", {}, `${count(done)} of ${count(opened.suspects)}`), " suspects reviewed", beyond > 0 && `, and ${count(beyond)} more`),
      pace && el("span.muted", {}, `${count(pace)} a minute`),
      status && el("span.remaining", { title: "A 90% interval. A spot check below the cut makes it firmer." },
        el("b", {}, `About ${count(status.expected)} wrong labels remain`), ` (${count(status.low)} to ${count(status.high)}); the next 50 reviews should find ${count(status.in_next)}`),
      status?.rescored && button("New ranking ready: load it", null, () => this.setFilter({})),
      saving,
      button("Keys", "?", () => this.show(keyList())),
    ];
  }

  setFilter(change) {
    this.queue.reopen({ ...this.queue.filters, ...change });
    this.update();
  }

  filters() {
    const { opened, filters, blind } = this.queue;
    const choice = (name, title, options) => el("select", {
      "aria-label": title,
      onchange: ({ target }) => this.setFilter({ [name]: options[target.selectedIndex][0] }),
    }, options.map(([value, text = value]) => el("option", { selected: String(value) === String(filters[name]) }, text)));
    return [
      choice("show", "List", Object.entries(LISTS).filter(([name]) => opened.lists[name] ?? true)),
      !blind && choice("direction", "Direction", [["", "Any direction"], ["too high"], ["too low"]]),
      !blind && opened.bands.length > 0 && choice("band", "Label band", [[null, "Any label"], ...opened.bands.map(([from, to, text]) => [[from, to], text])]),
      !blind && opened.reasons.length > 0 && choice("reason", "Reason", [["", "Any reason"], ...opened.reasons.map((reason) => [reason])]),
      choice("decision", "Decision", [["", "Any decision"], ["undecided"], ["keep", "kept"], ["correct", "corrected"], ["remove", "removed"], ["unsure"]]),
    ];
  }

  pager() {
    const { queue } = this;
    const pages = Math.ceil(queue.opened.total / PAGE);
    const selectPage = () => {
      for (const card of queue.pages.get(queue.page) ?? []) if (!queue.verdicts.has(card.row)) queue.selected.add(card);
      this.draw();
    };
    return [
      button("Select page", null, selectPage),
      button("‹", null, () => queue.move((queue.page - 1) * PAGE), { "aria-label": "Previous page", disabled: queue.page === 0 }),
      el("span.page", {}, `${queue.page + 1} / ${count(pages)}`),
      button("›", null, () => queue.move((queue.page + 1) * PAGE), { "aria-label": "Next page", disabled: queue.page + 1 === pages }),
    ];
  }

  subject(card, verdict) {
    const { opened, finished } = this.queue;
    if (opened?.total === 0) return el("p", {}, "No rows are in this list. Change the filters to see others.");
    if (!card) return el("p.muted", {}, "Loading…");
    const isBeyond = card.rank > opened.suspects && opened.view.show === "ranked";
    const chance = card.probability != null && `${Math.min(99, Math.round(100 * card.probability))}% likely wrong`;
    return [
      finished && el("p.banner", {}, "That was the last row in this list. Export the cleaned file, or choose another list."),
      !finished && isBeyond && el("p.banner", {}, "This row ranks below the suspects, and is probably right."),
      el("div.lead", {}, picture(card, { onclick: () => this.enlarge(), title: "Enlarge (E)" }),
        el("div", {},
          el("div.muted", {}, `Rank ${count(card.rank)} · row ${card.row}`), el("div.name", {}, this.settings.label), headline(card),
          el("div.tags", {}, direction(card), chance && el("span", {}, chance)), verdict && el("div.verdict", {}, verdictText(verdict)))),
      rangeBar(card),
      el("p.reason", {}, card.reason ?? "Blind review: type the value that you would give, then press Enter."),
    ];
  }

  actions() {
    const { targets, queue } = this;
    const none = !targets.length;
    const accept = targets.length === 1 && targets[0].text?.suggested ? `Accept ${targets[0].text.suggested}` : "Accept";
    const clear = () => { queue.selected.clear(); this.draw(); };
    return [
      queue.selected.size > 0 && el("p.banner", {}, `${queue.selected.size} selected: decided together, undone together. `, button("Clear", "Esc", clear)),
      button("Keep", "K", () => this.decide("keep"), { disabled: none || targets.some((card) => !card.text) }),
      button(accept, "A", () => this.decide("correct", "suggested"), { class: "primary", disabled: !targets.some((card) => card.suggested !== undefined) }),
      button("Remove", "X", () => this.decide("remove"), { disabled: none }),
      button("Unsure", "S", () => this.decide("unsure"), { disabled: none }),
      button("Undo", "U", () => queue.undo(), { disabled: !queue.history.length }),
    ];
  }

  lastDecision({ verdicts }) {
    const [first] = verdicts;
    const card = [...this.queue.pages.values()].flat().find((each) => each.row === first.row);
    const was = verdicts.length === 1 && card?.text?.label ? `; its label was ${card.text.label}` : "";
    const what = verdicts.length > 1 && first.action === "correct" ? "✎ Corrected" : verdictText(first);
    const explain = (reason) => {
      for (const { row } of verdicts) this.queue.note(row, reason);
      this.parts.last.replaceChildren(`Reason saved: ${reason}`);
    };
    return [
      `Last: ${verdicts.length > 1 ? `${verdicts.length} rows` : `row ${first.row}`} ${what}${was}. `,
      first.action === "remove" && ["Why? ", REMOVAL_REASONS.map((reason) => button(reason, null, () => explain(reason)))],
    ].flat(2);
  }

  context(card, detail) {
    return [
      [...detail.others, ...detail.notes].map((line) => el("p.remark", {}, line)),
      similarRows(card, detail, this.settings.label),
      detail.values.length > 0 && [el("h4", {}, "Its values"), pairs(detail.values)],
    ];
  }

  cards() {
    const { queue } = this;
    const nodes = (queue.pages.get(queue.page) ?? []).map((card, place) => [card, this.card(card, queue.page * PAGE + place)]);
    const inGroups = ["conflicts", "copies"].includes(queue.opened?.view.show);
    this.parts.cards.classList.toggle("grouped", inGroups);
    this.parts.cards.classList.toggle("pictures", nodes.some(([card]) => card.picture));
    if (!inGroups) return nodes.map(([, node]) => node);
    const groups = Map.groupBy(nodes, ([card]) => card.copyOf);
    return [...groups.values()].map((group) => el("div.group", { role: "group", "aria-label": "Copies of one picture" }, group.map(([, node]) => node)));
  }

  card(card, index) {
    const only = (handler) => (event) => { event.stopPropagation(); handler(event); };
    const quick = (text, title, action, value, disabled) => button(text, null, only(() => this.decide(action, value, [card])), { title, "aria-label": title, disabled, tabindex: -1 });
    return el("article.card", { "data-row": card.row, "data-index": index, title: card.reason, onclick: () => this.queue.move(index), ondblclick: () => this.enlarge() },
      el("header", {}, el("span", {}, `#${card.rank}`), direction(card),
        el("input", { type: "checkbox", tabindex: -1, "aria-label": `Select row ${card.row}`, onclick: only((event) => this.toggle(index, event.shiftKey)) })),
      picture(card), headline(card),
      el("div.muted", {}, card.text?.low ? `range ${card.text.low} to ${card.text.high}` : (card.reason ?? "")),
      !card.picture && pairs(card.values),
      el("div.verdict"),
      el("footer", {}, quick("Keep", "Keep the label", "keep", null, !card.text), quick("Accept", "Accept the suggested value", "correct", "suggested", card.suggested === undefined), quick("✕", "Remove the row", "remove", null, false)));
  }

  markCards() {
    const { queue } = this;
    for (const node of this.parts.cards.querySelectorAll(".card")) {
      const index = Number(node.dataset.index);
      const verdict = queue.verdicts.get(queue.at(index).row);
      const [isCurrent, text] = [index === queue.index, verdict ? verdictText(verdict) : ""];
      if (node.dataset.verdict !== text) node.querySelector(".verdict").textContent = node.dataset.verdict = text;
      node.querySelector("input").checked = queue.selected.has(queue.at(index));
      if (isCurrent !== node.classList.contains("current") && node.classList.toggle("current", isCurrent)) this.reveal(node);
    }
  }

  // Scrolls the gallery alone: scrollIntoView would drag the whole page along.
  reveal(node) {
    const [box, frame] = [node.getBoundingClientRect(), this.parts.cards.getBoundingClientRect()];
    this.parts.cards.scrollTop += Math.min(0, box.top - frame.top - 6) + Math.max(0, box.bottom - frame.bottom + 6);
  }
}
