// The keyboard, and the component's entry point.

import { choose, keyedChoice } from "./choices.js";
import { keyList } from "./parts.js";
import { PAGE } from "./queue.js";
import { nameBox, Screen } from "./screen.js";

function keyAction(screen, event) {
  const { queue, entry, dialog } = screen;
  const { value, note } = entry;
  const target = event.composedPath()[0];
  // With Num Lock off, the key pad reports End, arrows and so on.
  const pad = /^Numpad(\d|Decimal)$/
    .exec(event.code)?.[1]
    .replace("Decimal", queue.opened?.style.decimal ?? ".");
  const key = pad ?? (event.key.length === 1 ? event.key.toLowerCase() : event.key);
  const commit = () => event.repeat || entry.commit();
  const clear = () => {
    entry.clear();
    screen.draw();
  };

  if (dialog.open && dialog.querySelector("button"))
    return key.length === 1 && key !== " " ? () => {} : undefined;
  if (dialog.open) return ["Escape", "?", "e", "Enter"].includes(key) ? () => dialog.close() : () => {};
  if (target === note) return { Enter: commit, Escape: () => note.blur() }[key];
  const isDigit = /^[\d.,-]$/.test(key);
  const typeDigit = () => {
    if (target !== value) {
      value.focus({ preventScroll: true });
      value.setSelectionRange(value.value.length, value.value.length);
    }
    value.setRangeText(key, value.selectionStart, value.selectionEnd, "end");
    entry.typed();
  };
  // A class's name may begin with any letter, so its box takes them all.
  if (target === value && entry.isSearch) return { Enter: commit, Escape: clear, ArrowDown: () => entry.step(1), ArrowUp: () => entry.step(-1) }[key];
  if (target === value && value.value) return isDigit ? typeDigit : { Enter: commit, Escape: clear }[key];
  // A filter that has the focus takes only the keys that choose from it.
  const isFilter = target.parentNode === screen.parts.filters;
  if (isFilter && key === "Escape") return () => target.blur();
  const leavesFilter = isFilter && /^[^ ]$/.test(key);
  if (leavesFilter) target.blur();
  // Streamlit takes the name on Enter, but would leave the next keys in its box.
  if (target === nameBox() && key === "Enter") setTimeout(() => target.blur());
  if (
    target !== value &&
    !leavesFilter &&
    target.closest?.("input:not([type=checkbox]), textarea, select, [role=slider], [role=listbox]")
  )
    return undefined;
  const keyed = keyedChoice(screen, key);
  if (keyed !== undefined) return () => event.repeat || choose(screen, keyed);
  if (isDigit && entry.isSearch) return () => {};
  if (isDigit) return queue.finished && !queue.selected.size ? undefined : typeDigit;
  if (key === "Enter")
    return value.value && !target.closest?.("button:not(.decides), a, summary") ? commit : undefined;
  if (key === " " && target.closest?.("button, a, summary, input")) return undefined;

  const step = (by) => () => queue.move(queue.index + by());
  const moves = {
    ArrowRight: step(() => 1),
    ArrowLeft: step(() => -1),
    ArrowDown: step(() => screen.columns),
    ArrowUp: step(() => -screen.columns),
    PageDown: () => queue.move((queue.page + 1) * PAGE),
    PageUp: () => queue.move((queue.page - 1) * PAGE),
  };
  const commands = {
    k: () => screen.decide("keep"),
    a: () => screen.decide("correct", "suggested"),
    x: () => screen.decide("remove"),
    s: () => screen.decide("unsure"),
    u: () => screen.undo(),
    n: () => note.focus(),
    "/": () => value.focus(),
    e: () => screen.enlarge(),
    "?": () => screen.show(keyList()),
    " ": () => queue.tick(queue.index),
    Escape: value.value ? clear : () => queue.untick(),
    c: () => {},
    r: () => {}, // Streamlit would clear its caches, or rerun
  };
  // A held key moves, but never decides a run of rows.
  return moves[key] ?? (event.repeat && commands[key] ? () => {} : commands[key]);
}

export default function ({ data, parentElement, setTriggerValue }) {
  // This runs again whenever `data` changes, so the screen lives on the element.
  parentElement.rnfScreen ??= new Screen(parentElement, data);
  const screen = parentElement.rnfScreen;
  const onKey = (event) => {
    if (!screen.node.isConnected || event.ctrlKey || event.metaKey || event.altKey || event.isComposing)
      return;
    const action = keyAction(screen, event);
    if (!action) return;
    event.preventDefault();
    event.stopImmediatePropagation();
    action();
  };
  const detach = () => {
    screen.listeners?.abort();
    clearInterval(screen.heartbeat);
  };
  detach();
  screen.listeners = new AbortController();
  window.addEventListener("keydown", onKey, { capture: true, signal: screen.listeners.signal });
  window.addEventListener("pagehide", () => screen.rememberFilters(), { signal: screen.listeners.signal });
  screen.heartbeat = setInterval(() => screen.line.flush(), 500);
  screen.goToExport = () => setTriggerValue("export", true);
  screen.line.send = (request) =>
    screen.node.isConnected ? setTriggerValue("request", request) : screen.line.stop();
  screen.line.receive(data.reply);
  screen.update();
  return detach;
}
