// Scales, ticks and outlines, for a chart whose plot is `width` by `height` pixels.

import { make } from "./dom.js";

export function scale(low, high, start, end) {
  const slope = (end - start) / (high - low || 1);
  return Object.assign((value) => start + (value - low) * slope, { low, high });
}

function ticks({ low, high }, about, leastStep = 0) {
  const rough = Math.max(leastStep, (high - low) / Math.max(3.5, about)) || 1;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((multiple) => multiple * power >= 0.8 * rough);
  const first = Math.ceil(low / step - 1e-9);
  const length = Math.floor(high / step + 1e-9) - first + 1;
  return Array.from({ length }, (_, i) => Number(((first + i) * step).toPrecision(12)));
}

export function bottomAxis(x, { width, height }, format, leastStep = 0, room = 75) {
  return [
    make("line.axis", { x2: width, y1: height, y2: height }),
    ...ticks(x, width / room, leastStep).map((tick) => make("text.tick.under", { x: x(tick), y: height + 15 }, format(tick))),
  ];
}

export function leftAxis(y, { width, height }, format, leastStep = 0) {
  return ticks(y, height / 48, leastStep).flatMap((tick) => [
    make("line.grid", { x2: width, y1: y(tick), y2: y(tick) }),
    make("text.tick.left", { x: -6, y: y(tick) + 4 }, format(tick)),
  ]);
}

export function rightAxis(y, { width, height }, format) {
  return ticks(y, height / 48).map((tick) =>
    make("text.tick.right", { x: width + 6, y: y(tick) + 4 }, format(tick)),
  );
}

export function through(xs, ys) {
  return xs.map((x, i) => `${i ? "L" : "M"}${x.toFixed(1)} ${ys[i].toFixed(1)}`).join("");
}

export function between(xs, lows, highs) {
  return `${through([...xs, ...xs.toReversed()], [...lows, ...highs.toReversed()])}Z`;
}

// The box inside a chart's margins, which holds a still layer and, over it, one that follows γ.
export class Plot {
  constructor(kind) {
    this.still = make("svg.still", { "aria-hidden": true });
    this.moving = make("svg.moving", { "aria-hidden": true });
    this.node = make(`div.plot.${kind}`, {}, this.still, this.moving);
  }

  get size() {
    return { width: this.node.clientWidth, height: this.node.clientHeight };
  }

  pointAt(event) {
    const { left, top } = this.node.getBoundingClientRect();
    return [event.clientX - left, event.clientY - top];
  }
}
