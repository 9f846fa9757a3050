// The review screen: it turns keys and clicks into decisions, and redraws the parts that changed.

import { confusionMatrix } from "./classes.js";
import { Entry } from "./entry.js";
import { actionButtons, contextView, lastDecision, REMOVAL_REASONS, subjectView } from "./focus.js";
import { filterChoices, galleryCards, markCards, pager } from "./gallery.js";
import { Line, Outbox } from "./outbox.js";
import { button, el, headline, picture } from "./parts.js";
import { Queue } from "./queue.js";
import { notices, statusStrip } from "./strip.js";

const PARTS = ["strip", "notices", "filters", "matrix", "subject", "actions", "last", "context", "cards", "pager"];
const DOUBLE_CLICK_MS = 500;

export const nameBox = () => document.querySelector("[class*=st-key-reviewer] input:enabled");

export class Screen {
  constructor(root, settings) {
    Object.assign(this, { settings, drawn: {}, clickedAt: -DOUBLE_CLICK_MS });
    this.outbox = new Outbox(settings.owner);
    this.queue = new Queue(this.outbox, this.firstFilters(), settings.isWhole, () => this.update());
    this.line = new Line(
      this.outbox,
      () => this.queue.questions(),
      (reply, request) => this.replied(reply, request),
      () => this.silent(),
    );
    this.entry = new Entry(this);
    this.parts = Object.fromEntries(PARTS.map((name) => [name, el(`div.${name}`)]));
    this.dialog = el("dialog", { onclick: () => this.dialog.close() });
    const { strip, notices, filters, matrix, subject, actions, last, context, cards, pager } = this.parts;
    const reasons = REMOVAL_REASONS.map((value) => el("option", { value }));
    const inFocus = [subject, actions, this.entry.node, last, context];
    this.focusView = el("section.focus", { "aria-label": "The row under review" }, inFocus);
    const gallery = el("section.gallery", {}, el("div.toolbar", {}, filters, pager), matrix, cards);
    const panes = el("div.panes", {}, this.focusView, gallery);
    this.node = el(
      "div.desk",
      {},
      strip,
      notices,
      panes,
      el("datalist", { id: "reasons" }, reasons),
      this.dialog,
    );
    for (const type of ["click", "dblclick"])
      this.node.addEventListener(type, (event) => this.clicked(event), { capture: true });
    root.append(this.node);
  }

  // A reload comes back to the same list. Any other way here starts with the queue.
  firstFilters() {
    const key = `rnf-list ${this.settings.owner}`;
    const left = JSON.parse(sessionStorage.getItem(key));
    sessionStorage.removeItem(key);
    return left?.row === this.settings.row ? left.filters : { show: "ranked", first: this.settings.row };
  }

  rememberFilters() {
    const left = { filters: this.queue.filters, row: this.settings.row };
    if (this.node.isConnected)
      sessionStorage.setItem(`rnf-list ${this.settings.owner}`, JSON.stringify(left));
  }

  clicked(event) {
    // The second click of a double click would land on the next row.
    if (event.detail > 1 && event.timeStamp - this.clickedAt < DOUBLE_CLICK_MS) {
      event.stopPropagation();
      event.preventDefault();
    } else if (event.target.closest(".decides")) this.clickedAt = event.timeStamp;
    // A button that kept the focus after a click would fire again on Space or Enter.
    if (event.detail) event.target.closest("button, [type=checkbox]")?.blur();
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

  // What a decision applies to: the ticked cards, or else the one in focus.
  get targets() {
    const { selected, current, finished, pages, page } = this.queue;
    if (selected.size) return pages.get(page).filter((card) => selected.has(card.row));
    return current && !finished ? [current] : [];
  }

  // Nothing is decided under a name that is missing, or that is about to change.
  hasName() {
    const box = nameBox();
    const letters = (name) => name.replace(/\s/g, "");
    if (box && letters(box.value) !== letters(this.settings.name))
      this.entry.warn("One moment: your name is changing.");
    else if (this.settings.needsName) {
      this.entry.warn("Type your name first, at the top right.");
      box?.focus();
    } else return true;
    return false;
  }

  decide(action, value = null, chosen = this.targets, confirmed = false) {
    const cards = chosen.filter((card) => value !== "suggested" || card.suggested !== undefined);
    if (!cards.length || (action === "keep" && cards.some((card) => !card.text)) || !this.hasName()) return;
    const carryOut = () => {
      const note = this.entry.handOver(cards, typeof value === "number");
      // A suggestion was on the card, so the reviewer has seen it, however unusual it is.
      if (note !== null) this.queue.decide(cards, action, value, note, confirmed || value === "suggested");
    };
    const beyond = cards.filter((card) => card.rank > this.queue.progress.suspects);
    if (cards.length > 1 && beyond.length && ["correct", "remove"].includes(action))
      this.askFirst(cards, beyond, action, carryOut);
    else carryOut();
  }

  // One key could otherwise overwrite a page of labels that nothing speaks against.
  askFirst(cards, beyond, action, carryOut) {
    const verb = action === "remove" ? "Remove" : "Change";
    const answer = (text, then, attributes) => button(text, null, then, attributes); // a click anywhere in the dialog closes it
    const onlySuspects = () => {
      for (const card of beyond) this.queue.selected.delete(card.row);
      this.draw();
    };
    this.show([
      el("h3", {}, `${verb} rows that are no suspects?`),
      el(
        "p",
        {},
        `Of the ${cards.length} ticked rows, ${beyond.length} rank below the suspects. Their labels are probably right.`,
      ),
      el(
        "div.answers",
        {},
        answer("Untick those", onlySuspects, { class: "primary", autofocus: true }),
        answer(`${verb} all ${cards.length}`, carryOut),
      ),
    ]);
  }

  undo() {
    if (this.hasName()) this.queue.undo();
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
    const cards = [...this.parts.cards.querySelectorAll(".card")];
    const rows = Map.groupBy(cards, (card) => card.getBoundingClientRect().top);
    return Math.max(1, ...[...rows.values()].map((row) => row.length));
  }

  // A part is rebuilt only when something that it shows has changed: a rebuilt button loses its click.
  redraw(name, inputs, build) {
    if (this.drawn[name]?.every((input, i) => input === inputs[i])) return;
    this.drawn[name] = inputs;
    this.parts[name].replaceChildren(...[build()].flat(2).filter(Boolean));
  }

  draw() {
    const { queue } = this;
    const { opened, current: card, ledger } = queue;
    const text = JSON.stringify;
    const row = card?.row;
    const [detail, last] = [queue.details.get(row), ledger.history.at(-1)];
    const stated = (each) =>
      text([ledger.verdicts.get(each), ledger.standings.get(each), queue.takers.get(each)]);
    const progress = opened && text([queue.progress, queue.status]);
    this.entry.follow(this.targets, queue.selected.size > 0);
    this.focusView.dataset.row = row ?? "";
    const unsaved = this.outbox.events.length;
    this.redraw("strip", [opened, last, progress, queue.error, this.isSilent, unsaved], () =>
      statusStrip(this),
    );
    this.redraw("notices", [queue.hasTwin, queue.isStale, queue.status?.rescored, text(queue.refusals)], () =>
      notices(this),
    );
    if (opened) this.drawFilters();
    if (opened) this.redraw("matrix", [opened], () => confusionMatrix(this));
    this.redraw("pager", [opened, queue.page], () => opened?.total && pager(this));
    this.redraw("subject", [card, stated(row), queue.finished, opened, progress], () =>
      subjectView(this, card),
    );
    const repaired = ledger.standings.get(row)?.repaired;
    this.redraw("actions", [card, text([...queue.selected]), last, queue.finished, repaired], () =>
      actionButtons(this),
    );
    const lastRow = last?.verdicts[0]?.row;
    const lastAction = ledger.verdicts.get(lastRow)?.action;
    const isPending = ledger.verdicts.get(lastRow)?.isPending ?? false;
    this.redraw(
      "last",
      [last, lastAction, isPending, queue.pages.get(queue.page)],
      () => last && lastDecision(this, last),
    );
    // While a changed detail is fetched again, the old one stays.
    if (detail || this.drawn.context?.[0]?.row !== row)
      this.redraw("context", [card, detail], () => detail && contextView(this, card, detail));
    this.redraw("cards", [opened, queue.pages.get(queue.page)], () => galleryCards(this));
    markCards(this);
  }

  // The list that had the keyboard's focus gets it back, so that the arrows go on to its next choice.
  drawFilters() {
    const { filters } = this.parts;
    const focused = filters.querySelector(":focus")?.ariaLabel;
    this.redraw("filters", [this.queue.opened], () => filterChoices(this));
    for (const choice of filters.children) if (choice.ariaLabel === focused) choice.focus();
  }

  setFilter(change) {
    this.openList({ ...this.queue.filters, first: null, ...change });
  }

  openList(filters) {
    this.queue.reopen(filters);
    this.update();
  }

  spotCheck() {
    if (this.hasName()) this.openList({ show: "spot check", draw: true });
  }
}
