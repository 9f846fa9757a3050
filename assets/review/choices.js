// A button for each grade or class, with the chance that it is the right one. A digit gives it at once.

import { showNumber } from "./numbers.js";
import { el } from "./parts.js";

const DIGITS = [..."1234567890"];
const LIKELIEST = 5;

export const hasManyClasses = (style) => style.is_class && style.grades.length > DIGITS.length;

// Each is a value and its key, if it has one. Of many classes, the card's likeliest are offered.
export function choices(style, card) {
  const isWorded = Object.keys(style.words).length > 0;
  const values = hasManyClasses(style) ? (card?.chances ?? []).slice(0, LIKELIEST).map(([value]) => value) : style.grades;
  if (isWorded) return values.map((value, place) => [value, values.length <= DIGITS.length ? DIGITS[place] : null]);
  // A number is its own key. Where one needs more than a digit, all are typed.
  const fits = style.grades.every((value) => DIGITS.includes(String(value)));
  return values.map((value) => [value, fits ? String(value) : null]);
}

const only = (targets) => (targets.length === 1 ? targets[0] : undefined);

export function keyedChoice(screen, key) {
  const style = screen.queue.opened?.style;
  return style && choices(style, only(screen.targets)).find(([, own]) => own === key)?.[0];
}

export function choose(screen, value) {
  return screen.decide("correct", value, screen.targets, true);
}

export function choiceButtons(screen) {
  const { targets, queue } = screen;
  const style = queue.opened?.style;
  if (!style?.grades.length) return null;
  const card = only(targets);
  const chances = new Map(card?.chances);
  const choice = ([value, key]) => {
    const [chance, name] = [chances.get(value), showNumber(value, style)];
    return el(
      "button.decides.grade",
      {
        type: "button",
        disabled: !targets.length,
        "aria-current": card?.label === value,
        title: card?.label === value ? `${name}: the label as it was given` : name,
        onclick: () => choose(screen, value),
      },
      el("span", {}, name),
      chance != null && el("small", {}, `${Math.round(100 * chance)}%`),
      key && key !== name && el("kbd", {}, key),
      chance != null && el("i", { style: `width:${100 * chance}%` }),
    );
  };
  const title = style.is_class ? "Give a class" : "Give a grade";
  return el("div.grades", { role: "group", "aria-label": title }, choices(style, card).map(choice));
}

// The classes whose names hold the text, those that begin with it first.
export function matchingClasses(text, style) {
  const wanted = text.trim().toLowerCase();
  if (!wanted || !style.is_class) return [];
  const offered = new Set(style.grades);
  const place = ([name]) => name.trim().toLowerCase().indexOf(wanted);
  return Object.entries(style.words)
    .filter((entry) => offered.has(entry[1]) && place(entry) >= 0)
    .sort((one, other) => Math.sign(place(one)) - Math.sign(place(other)) || one[0].length - other[0].length);
}
