// The boxes for a value and a note. What is typed belongs to the rows that it was typed for.

import { matchingClasses } from "./choices.js";
import { readNumber, showNumber } from "./numbers.js";
import { button, el } from "./parts.js";

const FAR_FACTOR = 10;
const MATCHES_SHOWN = 6;

export class Entry {
  constructor(screen) {
    Object.assign(this, { screen, rows: [], subject: null, doubted: null, warning: "", match: 0 });
    this.key = `rnf-typed ${screen.settings.audit}`;
    // By row, what was typed and not yet entered. It outlives the page, as the outbox does.
    this.drafts = JSON.parse(localStorage.getItem(this.key)) ?? {};
    const box = (name, attributes) =>
      el(`input.${name}`, { autocomplete: "off", oninput: () => this.typed(), ...attributes });
    this.value = box("value", { placeholder: "Type a value", "aria-label": "Corrected value" });
    this.note = box("note", {
      placeholder: "Note, or reason to remove (N)",
      "aria-label": "Note",
      list: "reasons",
      maxlength: 2000,
    });
    this.hint = el("p.hint", { role: "status" });
    const set = button("Set", "⏎", () => this.commit(), { class: "decides", tabindex: -1 });
    this.node = el("div.entry", {}, this.value, set, this.note, this.hint);
  }

  // Ticked cards are one subject, however many join them.
  follow(cards, areTicked) {
    const subject = areTicked ? "ticked" : (cards[0]?.row ?? null);
    if (subject !== this.subject) {
      const early = this.subject === null && this.value.value; // typed while the card was still loading
      this.saveNote();
      const draft = (!areTicked && this.drafts[subject]) || {};
      this.value.value = early || (draft.value ?? "");
      this.note.value ||= draft.note ?? "";
      if (!early) this.blur();
      Object.assign(this, { subject, doubted: null, warning: "" });
    }
    this.rows = cards.map((card) => card.row);
    this.explain();
  }

  get isSearch() {
    const style = this.screen.queue.opened?.style;
    return Boolean(style?.is_class) && Object.keys(style.words).length > 0;
  }

  get matches() {
    return this.isSearch ? matchingClasses(this.value.value, this.screen.queue.opened.style).slice(0, MATCHES_SHOWN) : [];
  }

  // The class that the search has reached, or else what was typed.
  read() {
    const [, value] = this.matches[this.match] ?? [];
    return value === undefined ? readNumber(this.value.value, this.screen.queue.opened.style) : { value };
  }

  step(by) {
    this.match = Math.max(0, Math.min(this.match + by, this.matches.length - 1));
    this.explain();
  }

  typed() {
    Object.assign(this, { doubted: null, warning: "", match: 0 });
    this.keep(this.rows, { value: this.value.value, note: this.note.value });
    this.explain();
  }

  keep(rows, draft) {
    for (const row of rows) {
      if (draft.value || draft.note) this.drafts[row] = draft;
      else delete this.drafts[row];
    }
    if (Object.keys(this.drafts).length) localStorage.setItem(this.key, JSON.stringify(this.drafts));
    else localStorage.removeItem(this.key);
  }

  // Enter, in either box.
  commit() {
    const { targets, queue } = this.screen;
    if (!targets.length) return this.warn("There is no card to decide yet.");
    if (!this.value.value.trim()) {
      this.saveNote();
      this.blur();
      return this.screen.update();
    }
    const { value, error } = this.read();
    if (error) return this.warn(error);
    if (this.doubted !== value && !queue.opened.style.is_class && isFar(value, targets, queue.opened.limits)) {
      this.doubted = value;
      const shown = showNumber(value, queue.opened.style);
      return this.warn(`${shown} is far outside the usual range. Press Enter again if you mean it.`);
    }
    return this.screen.decide("correct", value, targets, this.doubted === value);
  }

  saveNote() {
    const text = this.note.value.trim();
    if (!text || !this.rows.length) return;
    this.note.value = "";
    this.keep(this.rows, { value: this.value.value });
    this.screen.queue.note(this.rows, text);
  }

  // The note that goes with a decision on these cards, or null if it would throw a typed value away.
  handOver(cards, usesTheValue) {
    const rows = cards.map((card) => card.row);
    const isOwn = rows.length === this.rows.length && rows.every((row) => this.rows.includes(row));
    const waiting = cards.find((card) => this.drafts[card.row]?.value);
    if (!usesTheValue && (waiting || (isOwn && this.value.value))) {
      const what = isOwn && this.value.value ? this.value.value : `a value for ${waiting.name}`;
      this.warn(`You typed ${what}. Enter sets it, and Esc clears it.`);
      return null;
    }
    if (!isOwn) return "";
    const note = this.note.value.trim();
    this.note.value = "";
    this.clear();
    return note;
  }

  clear() {
    this.value.value = "";
    this.typed();
    this.blur();
  }

  blur() {
    this.value.blur();
    this.note.blur();
  }

  warn(warning) {
    this.warning = warning;
    this.explain();
  }

  explain() {
    const style = this.screen.queue.opened?.style;
    const { value } = style ? this.read() : {};
    const others = this.matches.filter((match) => match[1] !== value).map(([name]) => name);
    this.value.placeholder = this.isSearch ? "Find a class (/)" : "Type a value";
    this.hint.classList.toggle("warning", Boolean(this.warning));
    const more = others.length ? `. Or ↓ ↑ for ${others.join(", ")}` : "";
    this.hint.textContent =
      this.warning || (value === undefined ? "" : `Enter sets it to ${showNumber(value, style)}${more}`);
  }
}

// This follows `is_unusual` in rnf_core/review/usual_values.py, which refuses what was not asked about.
function isFar(value, cards, [least, most]) {
  const isFarFrom = ({ low, high }) => low > 0 && (value * FAR_FACTOR < low || value > high * FAR_FACTOR);
  return value < least || value > most || cards.some(isFarFrom);
}
