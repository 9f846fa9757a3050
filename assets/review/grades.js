// A button for each grade, with the chance that it is the right one. A digit gives the grade at once.

import { showNumber } from "./numbers.js";
import { el } from "./parts.js";

// A word's value is its place on the scale. Where a grade needs more than one digit, all are typed.
export function gradeKeys({ grades }) {
  const fits = grades.every((grade) => Number.isInteger(grade) && grade >= 0 && grade <= 9);
  return fits ? grades.map(String) : [];
}

export function giveGrade(screen, grade) {
  return screen.decide("correct", grade, screen.targets, true);
}

export function gradeButtons(screen) {
  const { targets, queue } = screen;
  const style = queue.opened?.style;
  if (!style?.grades.length) return null;
  const [keys, card] = [gradeKeys(style), targets.length === 1 ? targets[0] : {}];
  const choice = (grade, place) => {
    const chance = card.chances?.[place];
    return el(
      "button.decides.grade",
      {
        type: "button",
        disabled: !targets.length,
        "aria-current": card.label === grade,
        title: card.label === grade ? "The label as it was given" : null,
        onclick: () => giveGrade(screen, grade),
      },
      el("span", {}, showNumber(grade, style)),
      chance != null && el("small", {}, `${Math.round(100 * chance)}%`),
      keys[place] && keys[place] !== showNumber(grade, style) && el("kbd", {}, keys[place]),
      chance != null && el("i", { style: `width:${100 * chance}%` }),
    );
  };
  return el("div.grades", { role: "group", "aria-label": "Give a grade" }, style.grades.map(choice));
}
