// The keyboard, and the component's entry point.

import { keyList } from "./parts.js";
import { PAGE } from "./queue.js";
import { Screen } from "./screen.js";

function keyAction(screen, event) {
  const { queue, value, note, dialog } = screen;
  const target = event.composedPath()[0];
  // With Num Lock off, the key pad reports End, arrows and so on.
  const pad = /^Numpad(\d|Decimal)$/.exec(event.code)?.[1].replace("Decimal", ".");
  const key = pad ?? (event.key.length === 1 ? event.key.toLowerCase() : event.key);

  if (dialog.open) return ["Escape", "?", "e", "Enter"].includes(key) ? () => dialog.close() : () => {};
  if (target === note) return { Enter: () => screen.commitNote(), Escape: () => note.blur() }[key];
  const isDigit = /^[\d.,-]$/.test(key);
  const typeDigit = () => {
    if (target !== value) value.focus({ preventScroll: true });
    value.setRangeText(key, value.selectionStart, value.selectionEnd, "end");
    value.setCustomValidity("");
  };
  if (target === value && value.value) {
    return isDigit
      ? typeDigit
      : { Enter: () => screen.commitValue(), Escape: () => screen.clearEntry() }[key];
  }
  if (
    target !== value &&
    target.closest?.("input:not([type=checkbox]), textarea, select, [role=slider], [role=listbox]")
  )
    return undefined;
  if (isDigit) return screen.targets.length ? typeDigit : undefined;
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
    u: () => queue.undo(),
    n: () => note.focus(),
    e: () => screen.enlarge(),
    "?": () => screen.show(keyList()),
    " ": () => screen.toggle(queue.index),
    Escape: () => {
      queue.selected.clear();
      screen.draw();
    },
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
  screen.heartbeat = setInterval(() => screen.line.flush(), 500);
  screen.line.send = (request) =>
    screen.node.isConnected ? setTriggerValue("request", request) : screen.line.stop();
  screen.line.receive(data.reply);
  screen.update();
  return detach;
}
