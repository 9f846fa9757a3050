// Progress, what remains, and what is not yet saved.

import { button, count, el, keyList } from "./parts.js";

export function statusStrip(screen) {
  const { opened, verdicts, status, pace, error } = screen.queue;
  const unsaved = screen.outbox.events.length;
  const trouble = error || (screen.isSilent && "Waiting for the server.");
  const saving = el(
    trouble ? "span.saving.direction" : "span.saving",
    { role: "status" },
    unsaved ? `${unsaved} not yet saved` : "✓ All saved",
    trouble && `. ${trouble}`,
  );
  if (!opened) return saving;
  const done = [...verdicts.values()].filter((verdict) => verdict.rank <= opened.suspects).length;
  const beyond = verdicts.size - done;
  const progress = opened.suspects
    ? [
        el("b", {}, `${count(done)} of ${count(opened.suspects)}`),
        " suspects reviewed",
        beyond > 0 && `, and ${count(beyond)} more`,
      ]
    : [el("b", {}, "No label is flagged"), `; ${count(beyond)} reviewed`];
  return [
    opened.suspects > 0 &&
      el("progress", { max: opened.suspects, value: done, "aria-label": "Suspects reviewed" }),
    el("span", {}, progress),
    status?.reviewed > verdicts.size &&
      !unsaved &&
      el("span.muted", {}, `${count(status.reviewed)} by the whole team`),
    pace && el("span.muted", {}, `${count(pace)} a minute`),
    status &&
      el(
        "span.remaining",
        { title: "A 90% interval. A spot check below the cut makes it firmer." },
        el("b", {}, `About ${count(status.expected)} wrong labels remain`),
        ` (${count(status.low)} to ${count(status.high)}); the next 50 reviews should find ${count(status.in_next)}`,
      ),
    status?.rescored && button("New ranking ready: load it", null, () => screen.setFilter({})),
    saving,
    button("Keys", "?", () => screen.show(keyList())),
  ];
}
