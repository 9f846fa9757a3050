// γ as a number that can be typed, and what it keeps and removes.

import { below, make, percent, whole } from "./dom.js";

export class Counts {
  constructor(screen) {
    this.screen = screen;
    this.entry = make("input", {
      inputmode: "decimal",
      "aria-label": "γ in percent",
      change: () => this.take(),
      focus: () => this.entry.select(),
      input: () => this.refusal.replaceChildren(),
    });
    this.back = make("button.back", { type: "button", click: () => screen.backToChosen() });
    this.status = make("span.status", { role: "status" });
    this.refusal = make("span.refusal", { role: "alert" });
    this.tiles = make("dl.tiles");
    this.node = make(
      "div.counts",
      {},
      make("div.entry", {}, make("label", {}, "γ", this.entry, "%"), this.back, this.status, this.refusal),
      this.tiles,
    );
  }

  take() {
    const text = this.entry.value.replace(",", ".").replace("%", "").trim();
    const share = text ? Number(text) / 100 : Number.NaN;
    if (share >= 0 && share < 1) return this.screen.move(Math.round(share * this.screen.cuts.rows));
    // The box goes back to the γ that is saved, so that it never holds anything else beside "Saved".
    this.showGamma();
    this.refusal.textContent = "Unchanged: type a number from 0 to 99.";
  }

  // With enough decimals to tell one row from the next.
  showGamma() {
    const { cuts, gamma } = this.screen;
    this.entry.value = (100 * gamma).toFixed(Math.max(1, Math.ceil(Math.log10(cuts.rows)) - 2));
    this.refusal.textContent = "";
  }

  draw() {
    const { cuts, isRevealed } = this.screen;
    const isReviewed = "reviewed" in cuts.stops[0];
    const rows = (count) => cuts.inAll(count);
    const tiles = [
      ["size", "Rows kept", ({ count }) => rows(cuts.rows - count)],
      ["noise", "Rows removed", ({ count }) => rows(count)],
    ];
    if (isRevealed) {
      const caught = ({ count }) => `${whole(below(cuts.planted, count))} of ${whole(cuts.planted.length)}`;
      tiles.push(["planted", "Planted errors removed", caught]);
    } else if ("wrong" in cuts.stops[0]) {
      tiles.push(["wrong", "Of those, wrong", ({ wrong }) => `≈ ${rows(wrong)}`]);
      const right = ({ count, wrong }) => `≈ ${rows(count - Math.round(wrong))}`;
      if (!isReviewed) tiles.push(["right", "and right", right]);
    }
    // The export drops only the rows that nobody has looked at.
    if (isReviewed) tiles.push(["left", "Left to drop", ({ count, reviewed }) => rows(count - reviewed)]);
    this.shown = tiles.map(([kind, title, text]) => ({ kind, title, text, value: make("dd") }));
    this.tiles.replaceChildren(
      ...this.shown.map(({ kind, title, value }) => make(`div.${kind}`, {}, make("dt", {}, title), value)),
    );
    this.back.textContent = `★ Back to the chosen ${percent(cuts.chosen / cuts.rows)}`;
  }

  follow(stop) {
    const { cuts, saver, isDragging } = this.screen;
    for (const { text, value } of this.shown) value.textContent = text(stop);
    if (stop.count !== this.count) this.showGamma();
    this.count = stop.count;
    const isChosen = stop.count === cuts.chosen;
    this.back.hidden = isChosen;
    const atRest = isChosen ? "★ Chosen by the method" : "✓ Saved";
    const saving = saver.isSilent ? "Not saved: no answer from the server" : "Saving…";
    this.status.textContent = isDragging ? "" : saver.isSaving ? saving : atRest;
  }
}
