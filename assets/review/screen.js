// The review screen: it turns keys and clicks into decisions, and redraws the parts that changed.

import { actionButtons, contextView, lastDecision, REMOVAL_REASONS, subjectView } from "./focus.js";
import { filterChoices, galleryCards, markCards, pager } from "./gallery.js";
import { parseNumber } from "./numbers.js";
import { Line, Outbox } from "./outbox.js";
import { button, el, headline, picture } from "./parts.js";
import { Queue } from "./queue.js";
import { statusStrip } from "./strip.js";

export class Screen {
  constructor(root, settings) {
    this.settings = settings;
    this.outbox = new Outbox(settings.owner);
    this.queue = new Queue(this.outbox, settings.show, () => this.update());
    this.line = new Line(
      this.outbox,
      () => this.queue.questions(),
      (reply, request) => this.replied(reply, request),
      () => this.silent(),
    );
    this.drawn = {};
    this.value = el("input.value", {
      placeholder: "Type a value",
      "aria-label": "Corrected value",
      inputmode: "decimal",
      autocomplete: "off",
    });
    this.note = el("input.note", {
      placeholder: "Note, or reason to remove (N)",
      "aria-label": "Note",
      list: "reasons",
      maxlength: 2000,
    });
    this.parts = Object.fromEntries(
      ["strip", "filters", "subject", "actions", "last", "context", "cards", "pager"].map((name) => [
        name,
        el(`div.${name}`),
      ]),
    );
    this.dialog = el("dialog", { onclick: () => this.dialog.close() });
    const { strip, filters, subject, actions, last, context, cards, pager } = this.parts;
    const entry = el(
      "div.entry",
      {},
      this.value,
      button("Set", "⏎", () => this.commitValue()),
      this.note,
    );
    const reasons = el(
      "datalist",
      { id: "reasons" },
      REMOVAL_REASONS.map((value) => el("option", { value })),
    );
    this.focusView = el(
      "section.focus",
      { "aria-label": "The row under review" },
      subject,
      actions,
      entry,
      last,
      context,
    );
    this.node = el(
      "div.desk",
      {},
      strip,
      el(
        "div.panes",
        {},
        this.focusView,
        el("section.gallery", {}, el("div.toolbar", {}, filters, pager), cards),
      ),
      reasons,
      this.dialog,
    );
    // A button that kept the focus after a click would fire again on Space or Enter.
    this.node.addEventListener(
      "click",
      (event) => event.detail && event.target.closest("button, [type=checkbox]")?.blur(),
    );
    root.append(this.node);
  }

  replied(reply, request) {
    this.isSilent = false;
    this.queue.absorb(reply, request);
    if (reply.enlarged && this.dialog.open)
      this.dialog.querySelector("img")?.setAttribute("src", reply.enlarged);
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
    const tops = [...this.parts.cards.querySelectorAll(".card")].map(
      (card) => card.getBoundingClientRect().top,
    );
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
    this.redraw(
      "strip",
      [queue.opened, last, queue.status, queue.error, this.isSilent, this.outbox.events.length],
      () => statusStrip(this),
    );
    this.redraw("filters", [queue.opened], () => queue.opened && filterChoices(this));
    this.redraw("pager", [queue.opened, queue.page], () => queue.opened?.total && pager(this));
    this.redraw("subject", [card, verdict, queue.finished, queue.opened], () =>
      subjectView(this, card, verdict),
    );
    this.redraw("actions", [card, queue.selected.size, last, queue.finished], () => actionButtons(this));
    this.redraw("last", [last, queue.pages.get(queue.page)], () => last && lastDecision(this, last));
    this.redraw("context", [card, detail], () => detail && contextView(this, card, detail));
    this.redraw("cards", [queue.opened, queue.pages.get(queue.page)], () => galleryCards(this));
    markCards(this);
  }

  setFilter(change) {
    this.queue.reopen({ ...this.queue.filters, ...change });
    this.update();
  }
}
