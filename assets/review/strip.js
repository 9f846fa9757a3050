// Progress, what remains, and what is not yet saved.

import { button, count, el, keyList } from "./parts.js";

export function statusStrip(screen) {
  const { opened, status, pace, error } = screen.queue;
  const unsaved = screen.outbox.events.length;
  const trouble = error || (screen.isSilent && "Waiting for the server.");
  const saving = el(
    trouble ? "span.saving.direction" : "span.saving",
    { role: "status" },
    unsaved ? `${unsaved} not yet saved` : "✓ All saved",
    trouble && `. ${trouble}`,
  );
  if (!opened) return el("div", {}, saving);
  const { suspects, done, byAll, beyond } = screen.queue.progress;
  const progress = suspects
    ? [
        el("b", {}, `${count(done)} of ${count(suspects)}`),
        suspects === 1 ? " suspect reviewed" : " suspects reviewed",
        beyond > 0 && `, and ${count(beyond)} more`,
      ]
    : [el("b", {}, "No label is flagged"), `; ${count(beyond)} reviewed`];
  return [
    el(
      "div",
      {},
      suspects > 0 && el("progress", { max: suspects, value: done, "aria-label": "Suspects reviewed" }),
      el("span.done", {}, progress),
      byAll > done && status.reviewers > 1 && el("span.muted", {}, `${count(byAll)} by the whole team`),
      pace && el("span.muted", {}, `${count(pace)} a minute`),
      saving,
      button("Spot check", null, () => screen.spotCheck(), {
        title: "Review a random sample of the rows below the suspects",
      }),
      button("Keys", "?", () => screen.show(keyList())),
    ),
    el(
      "p.remaining",
      {},
      status && [`${status.found} `, el("b", {}, status.remaining), ` ${status.next} `],
      status && el("span.muted", {}, status.basis),
    ),
  ];
}

export function notices(screen) {
  const { hasTwin, isStale, status, refusals } = screen.queue;
  const reload = (text) =>
    el(
      "p.banner",
      {},
      button(text, null, () => screen.setFilter({})),
    );
  const dismiss = () => {
    refusals.length = 0;
    screen.draw();
  };
  return [
    refusals.length > 0 &&
      el("p.banner.refused", { role: "alert" }, `${refusals.join(" ")} `, button("Dismiss", null, dismiss)),
    screen.settings.needsName &&
      el("p.banner", {}, "Several people can review here. Type your name at the top right to start."),
    hasTwin &&
      el(
        "p.banner.twin",
        { role: "alert" },
        `Another window is deciding rows as “${screen.settings.name || "me"}” too, and the later verdict on a `,
        "row replaces the earlier. If that is someone else, each of you needs a name of your own.",
      ),
    status?.rescored
      ? reload("New ranking ready: load it")
      : isStale && reload("The list has changed: load it"),
  ];
}
