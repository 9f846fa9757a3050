// The reviewer's list and place in it. The browser moves on by itself, without waiting for the server.

import { Ledger } from "./ledger.js";
import { showNumber } from "./numbers.js";

export const PAGE = 60;
const STATUS_AFTER_MS = 1200;
const STATUS_EVERY_MS = 15000;
const PAGES_KEPT = 5;

export class Queue {
  constructor(outbox, filters, isWhole, changed) {
    Object.assign(this, { outbox, isWhole, changed, statusDue: 0, error: "", times: [], hasTwin: false });
    this.refusals = [];
    this.reopen(filters);
  }

  reopen(filters) {
    Object.assign(this, { filters, opened: null, pages: new Map(), details: new Map(), selected: new Set() });
    Object.assign(this, { index: 0, seeking: false, finished: false, enlarge: null, anchor: null });
    Object.assign(this, { claimed: null, takers: new Map(), status: null, isStale: false });
    this.ledger = new Ledger(this.outbox);
  }

  get verdicts() {
    return this.ledger.verdicts;
  }
  get page() {
    return Math.floor(this.index / PAGE);
  }
  get current() {
    return this.seeking ? undefined : this.at(this.index);
  }
  get blind() {
    return Boolean(this.opened?.team.blind);
  }
  // Whether this is the queue itself, with nothing filtered out.
  get isPlain() {
    const { show, direction, band, pair, reason, decision } = this.opened.view;
    const keepsOrder = ["", "undecided"].includes(decision);
    return this.isWhole && show === "ranked" && !direction && !band && !pair && !reason && keepsOrder;
  }
  get progress() {
    const suspects = this.status && !this.status.rescored ? this.status.suspects : this.opened.suspects;
    const mine = [...this.verdicts.values()].filter((verdict) => verdict.rank <= suspects).length;
    const done = Math.min(suspects, mine + this.opened.takenSuspects);
    const byAll = Math.max(
      done,
      this.status && !this.outbox.events.length ? suspects - this.status.undecided : 0,
    );
    return { suspects, done, byAll, beyond: this.verdicts.size - mine };
  }
  writtenText(row) {
    const value = this.ledger.written(row);
    return value === undefined ? undefined : showNumber(value, this.opened.style);
  }
  at(index) {
    return this.pages.get(Math.floor(index / PAGE))?.[index % PAGE];
  }

  questions() {
    if (!this.opened) return { asked: { open: this.filters } };
    const asked = {};
    const missing = [this.page, this.page + 1].find(
      (n) => n * PAGE < this.opened.total && !this.pages.has(n),
    );
    if (missing !== undefined) asked.pages = [missing];
    const ahead = [0, 1, 2].map((step) => this.at(this.index + step)?.row);
    const details = ahead.filter((row) => row !== undefined && !this.details.has(row));
    if (details.length && missing !== this.page) asked.details = details;
    if (this.enlarge !== null) asked.enlarge = this.enlarge;
    if (Date.now() >= this.statusDue && missing === undefined) asked.status = true;
    return { asked, context: { view: this.opened.view, since: this.since, page: this.page } };
  }

  absorb(reply, request) {
    this.error = reply.error ?? "";
    if (reply.refused?.length) {
      // The screen has shown those decisions as made, so it starts again from what is stored.
      this.refusals.push(...reply.refused.map(({ why }) => why));
      this.reopen({ ...this.filters });
      return;
    }
    if (reply.opened && request.open === this.filters) this.start(reply.opened);
    else if (!this.opened || request.view !== this.opened.view) return;
    for (const [number, cards] of reply.pages ?? []) this.pages.set(number, cards);
    for (const n of this.pages.keys()) if (Math.abs(n - this.page) > PAGES_KEPT) this.pages.delete(n);
    for (const card of reply.revealed ?? []) this.reveal(card);
    this.ledger.absorb(reply);
    if (reply.news) this.hear(reply.news);
    for (const detail of reply.details ?? []) this.details.set(detail.row, detail);
    if (reply.claimed) Object.assign(this, { claimed: reply.claimed, takers: new Map(reply.takers) });
    if (request.enlarge !== undefined) this.enlarge = null;
    if (reply.status) {
      this.status = reply.status;
      this.statusDue = Math.max(this.statusDue, this.outbox.events.length ? 0 : Date.now() + STATUS_EVERY_MS);
      if (JSON.stringify(reply.status.team) !== JSON.stringify(this.opened.team)) {
        this.reopen(this.filters);
        return;
      }
    }
    if (this.seeking) this.seek();
  }

  start(opened) {
    const { draw: _drawnOnce, ...filters } = this.filters;
    Object.assign(this, { opened, filters, index: opened.start, since: opened.view.as_of, statusDue: 0 });
    this.seeking = opened.total > 0 && opened.view.first === null;
    this.ledger = new Ledger(this.outbox, opened.history);
  }

  hear(news) {
    this.since = news.seq;
    this.isStale ||= news.changesTheList;
    this.hasTwin ||= news.ids.some((id) => !this.outbox.sent.has(id));
    for (const [row] of news.verdicts) this.details.delete(row);
  }

  reveal(card) {
    for (const [number, cards] of this.pages) {
      const place = cards.findIndex((each) => each.row === card.row);
      if (place >= 0) this.pages.set(number, cards.with(place, card));
    }
  }

  // `value` is a number, "suggested", or null. `confirmed` says that an unusual one was asked about.
  decide(cards, action, value, note, confirmed) {
    const blind = cards.some((card) => !card.text);
    const verdicts = cards.map(({ row, rank, suggested, cells }) => ({
      row,
      rank,
      action,
      value: value === "suggested" ? suggested : value,
      cells: value === "suggested" ? cells.map(([name]) => name) : [],
      isPending: blind, // only the server knows whether a blind answer keeps the label
    }));
    // To keep a row that its cause has repaired is to keep the repair, which the card shows.
    for (const verdict of action === "keep" ? verdicts : []) {
      const repaired = this.ledger.standings.get(verdict.row)?.repaired;
      if (repaired !== undefined) Object.assign(verdict, { action: "correct", value: repaired });
    }
    const isRepair = action === "keep" && verdicts.some((verdict) => verdict.action === "correct");
    const event = { note, blind, confirmed: confirmed || isRepair, via: this.via(cards[0]) };
    if (value === "suggested" || isRepair) event.accepts = this.opened.view.run;
    this.send(verdicts, event, this.index);
    this.times.push(Date.now());
    this.selected.clear();
    if (cards.some((card) => card.row === this.current?.row)) this.seek();
    this.touched();
  }

  // `seen` lets the server refuse a decision on a row that was decided for everyone after this list opened.
  send(verdicts, event, index) {
    const items = verdicts.map(({ row, action, value }) => [row, value, action]);
    const { id } = this.outbox.add({
      ...event,
      action: verdicts[0].action,
      items,
      seen: this.opened.view.as_of,
    });
    this.ledger.apply({ id, verdicts, index, event });
  }

  // The reason becomes part of the removal, so that one undo takes back both.
  explainLast(note) {
    const { verdicts, index, event, via } = this.ledger.undo();
    this.send(
      verdicts,
      { via: ["queue", "spot check"].includes(via) ? via : "picked", ...event, note },
      index,
    );
    this.touched();
  }

  // Only a card that came in its turn is a fair test of the ranking.
  via(card) {
    if (card.row === this.opened.view.first) return "picked";
    if (this.opened.view.show === "spot check") return "spot check";
    const index = this.page * PAGE + this.pages.get(this.page).findIndex((each) => each.row === card.row);
    const previous = this.at(index - 1);
    const inTurn =
      this.claimed?.some(([, row]) => row === card.row) ?? (!previous || this.verdicts.has(previous.row));
    return this.isPlain && inTurn ? "queue" : "picked";
  }

  note(rows, note) {
    this.outbox.add({ action: "note", items: rows.map((row) => [row, null]), note });
  }

  undo() {
    const last = this.ledger.undo();
    if (!last) return;
    const loaded = [...this.pages].flatMap(([n, cards]) => cards.map((card, i) => [n * PAGE + i, card.row]));
    const undone = last.before[0]?.[0];
    const [place = last.index] = loaded.find(([, row]) => row === undone) ?? [];
    // A row from before a reload may be anywhere, or in another list, so the list opens again with it first.
    if (place === undefined && undone !== undefined) this.reopen({ ...this.filters, first: undone });
    else this.goTo(place ?? this.index);
    Object.assign(this, { seeking: false, finished: false });
    this.touched();
  }

  // Go to the next row that is undecided and, in a shared queue, this reviewer's. May have to wait.
  seek() {
    const open = (row) => !this.verdicts.has(row);
    let next = this.index;
    if (this.claimed) {
      const mine = this.claimed.filter(([, row]) => open(row)).map(([index]) => index);
      next = mine.find((index) => index >= this.index) ?? mine[0];
      if (next === undefined && this.outbox.events.length) {
        this.seeking = true;
        return;
      }
    } else {
      while (this.at(next) && !open(this.at(next).row)) next += 1;
    }
    this.finished = next === undefined || next >= this.opened.total;
    if (!this.finished) this.goTo(next);
    this.seeking = !this.at(this.index);
  }

  move(index) {
    if (!this.opened?.total) return;
    this.goTo(Math.max(0, Math.min(index, this.opened.total - 1)));
    Object.assign(this, { seeking: false, finished: false });
    this.changed();
  }

  // Ticks do not outlast their page: a key must never decide cards that are out of sight.
  goTo(index) {
    if (Math.floor(index / PAGE) !== this.page) Object.assign(this, { selected: new Set(), anchor: null });
    this.index = index;
  }

  tick(index, extend = false) {
    const from = extend ? (this.anchor ?? this.index) : index;
    const verb = extend || !this.selected.has(this.at(index)?.row) ? "add" : "delete";
    for (let i = Math.min(from, index); i <= Math.max(from, index); i += 1)
      if (this.at(i)) this.selected[verb](this.at(i).row);
    this.anchor = index;
    this.changed();
  }

  untick() {
    Object.assign(this, { selected: new Set(), anchor: null });
    this.changed();
  }

  touched() {
    this.statusDue = Date.now() + STATUS_AFTER_MS;
    this.changed();
  }

  get pace() {
    const recent = this.times.filter((time) => Date.now() - time < 120000).slice(-30);
    return recent.length < 3
      ? null
      : Math.round((60000 * (recent.length - 1)) / (recent.at(-1) - recent[0] || 1));
  }
}
