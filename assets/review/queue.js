// The reviewer's queue and verdicts. The browser moves on by itself, without waiting for the server.

export const PAGE = 60;
const STATUS_AFTER_MS = 1200;
const STATUS_EVERY_MS = 15000;

export class Queue {
  constructor(outbox, show, changed) {
    Object.assign(this, { outbox, changed, opened: null, status: null, statusDue: 0, error: "", times: [] });
    this.reopen({ show });
  }

  reopen(filters) {
    Object.assign(this, { filters, opened: null, pages: new Map(), details: new Map(), selected: new Set() });
    Object.assign(this, { index: 0, seeking: false, finished: false, claimed: null, enlarge: null });
    Object.assign(this, { verdicts: new Map(), history: [] });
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
  at(index) {
    return this.pages.get(Math.floor(index / PAGE))?.[index % PAGE];
  }

  questions() {
    if (!this.opened) return { open: this.filters };
    const asked = { view: this.opened.view };
    const missing = [this.page, this.page + 1].find(
      (n) => n * PAGE < this.opened.total && !this.pages.has(n),
    );
    if (missing !== undefined) asked.pages = [missing];
    const ahead = [0, 1, 2].map((step) => this.at(this.index + step)?.row);
    const details = ahead.filter((row) => row !== undefined && !this.details.has(row));
    if (details.length && missing !== this.page) asked.details = details;
    if (this.enlarge !== null) asked.enlarge = this.enlarge;
    if (Date.now() >= this.statusDue && missing === undefined) asked.status = true;
    return asked;
  }

  absorb(reply, request) {
    this.error = reply.error ?? "";
    if (reply.opened && request.open === this.filters) this.start(reply.opened);
    else if (!this.opened || request.view !== this.opened.view) return;
    for (const [number, cards] of reply.pages ?? []) this.pages.set(number, cards);
    for (const number of this.pages.keys()) if (Math.abs(number - this.page) > 5) this.pages.delete(number);
    for (const card of reply.revealed ?? []) this.reveal(card);
    for (const event of request.events) for (const [row] of event.items) this.details.delete(row);
    for (const detail of reply.details ?? []) this.details.set(detail.row, detail);
    if (reply.claimed) this.claimed = reply.claimed;
    if (request.enlarge !== undefined) this.enlarge = null;
    if (reply.status) {
      this.status = reply.status;
      this.statusDue = Math.max(this.statusDue, this.outbox.events.length ? 0 : Date.now() + STATUS_EVERY_MS);
      if (JSON.stringify(reply.status.team) !== JSON.stringify(this.opened.team))
        return this.reopen(this.filters);
    }
    if (this.seeking) this.seek();
  }

  start(opened) {
    Object.assign(this, {
      opened,
      index: opened.start,
      statusDue: 0,
      status: null,
      seeking: opened.total > 0,
    });
    const batches = Map.groupBy(opened.verdicts, ([id]) => id);
    for (const [id, lines] of batches) {
      this.apply(
        id,
        lines.map(([, row, rank, action, value]) => ({ row, rank, action, value })),
      );
    }
  }

  reveal(card) {
    for (const [number, cards] of this.pages) {
      const place = cards.findIndex((each) => each.row === card.row);
      if (place >= 0) this.pages.set(number, cards.with(place, card));
    }
  }

  apply(id, verdicts, index) {
    const before = verdicts.map(({ row }) => [row, this.verdicts.get(row)]);
    this.history.push({ id, index, verdicts, before });
    for (const verdict of verdicts) this.verdicts.set(verdict.row, verdict);
  }

  // `value` is a number, "suggested", or null.
  decide(cards, action, value = null, note = "") {
    const verdicts = cards
      .map(({ row, rank, suggested }) => ({
        row,
        rank,
        action,
        value: value === "suggested" ? suggested : value,
      }))
      .filter((verdict) => verdict.value !== undefined);
    if (!verdicts.length) return;
    const items = verdicts.map((verdict) => [verdict.row, verdict.value]);
    const blind = cards.some((card) => !card.text);
    this.apply(this.outbox.add({ action, items, note, blind }).id, verdicts, this.index);
    this.times.push(Date.now());
    this.selected.clear();
    if (cards.some((card) => card.row === this.current?.row)) this.seek();
    this.touched();
  }

  note(row, note) {
    this.outbox.add({ action: "note", items: [[row, null]], note });
    this.touched();
  }

  undo() {
    const last = this.history.pop();
    if (!last) return;
    this.outbox.add({ action: "undo", items: last.before.map(([row]) => [row, null]), undoes: last.id });
    for (const [row, verdict] of last.before)
      verdict ? this.verdicts.set(row, verdict) : this.verdicts.delete(row);
    const loaded = [...this.pages].flatMap(([n, cards]) => cards.map((card, i) => [n * PAGE + i, card.row]));
    const [place] = loaded.find(([, row]) => row === last.before[0][0]) ?? [last.index ?? this.index];
    Object.assign(this, { index: place, seeking: false, finished: false });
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
    if (!this.finished) this.index = next;
    this.seeking = !this.at(this.index);
  }

  move(index) {
    if (!this.opened?.total) return;
    Object.assign(this, {
      index: Math.max(0, Math.min(index, this.opened.total - 1)),
      seeking: false,
      finished: false,
    });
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
