// The reviewer's verdicts, and what U takes back. Each shows at once; then the server's record replaces it.

export class Ledger {
  constructor(outbox, history = []) {
    Object.assign(this, { outbox, verdicts: new Map(), history: [], standings: new Map() });
    for (const entry of history) this.apply(entry);
  }

  apply(entry) {
    const before = entry.verdicts.map(({ row }) => [row, this.verdicts.get(row)]);
    // An import is undone as a whole, on Export.
    if (!["carried", "imported"].includes(entry.via)) this.history.push({ ...entry, before });
    for (const verdict of entry.verdicts) this.verdicts.set(verdict.row, verdict);
  }

  set(row, verdict) {
    if (verdict) this.verdicts.set(row, verdict);
    else this.verdicts.delete(row);
  }

  // The value that the cleaned file will hold in place of the row's label, if any.
  written(row) {
    const [verdict, standing] = [this.verdicts.get(row), this.standings.get(row)];
    const isCorrected = verdict?.action === "correct" && !verdict.isPending;
    const isNewer = verdict && verdict.action !== "unsure" && standing?.repaired !== undefined;
    return (standing && !isNewer ? standing.value : isCorrected ? verdict.value : null) ?? undefined;
  }

  undo() {
    const last = this.history.pop();
    if (!last) return null;
    const rows = last.via === "cause" ? [last.row] : last.before.map(([row]) => row);
    this.outbox.add({ action: "undo", items: rows.map((row) => [row, null]), undoes: last.id });
    for (const [row, verdict] of last.before) this.set(row, verdict);
    return last;
  }

  // A row with a decision still on its way will be in the next news.
  absorb({ news, standings = [] }) {
    const waiting = new Set(this.outbox.events.flatMap((event) => event.items.map(([row]) => row)));
    for (const [row, verdict] of news?.verdicts ?? []) if (!waiting.has(row)) this.set(row, verdict);
    for (const [row, standing] of standings) this.standings.set(row, standing);
  }
}
