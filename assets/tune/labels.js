// The two charts of the labels: how they are spread, and each against its suggestion.

import { bottomAxis, leftAxis, Plot, scale } from "./axes.js";
import { below, brief, clamp, make, set } from "./dom.js";

const LAYERS = 5; // points in one path do not darken each other, so density needs several
const REACH_PIXELS = 12;

// A class, or a grade in words, is drawn at its place from 1.
const labelText = ({ words }, value) => (words.length ? (words[value - 1] ?? "") : brief(value));

// As many letters as a tick has room for.
const tickText = (cuts, letters) => (value) => {
  const text = labelText(cuts, value);
  return cuts.words.length && text.length > letters ? `${text.slice(0, letters - 1)}…` : text;
};

function labelAxis(cuts, x, size) {
  if (!cuts.words.length) return bottomAxis(x, size, brief);
  const letters = clamp(Math.floor(size.width / cuts.words.length / 7), 5, 16);
  const longest = Math.min(letters, Math.max(...cuts.words.map((word) => word.length)));
  return bottomAxis(x, size, tickText(cuts, letters), 1, 7 * longest + 6);
}

// Rows of one pair of classes would otherwise be one point.
const spread = ({ isClass }, index, stride) => (isClass ? 0.7 * (((index * stride) % 1) - 0.5) : 0);

export class Histogram {
  constructor(screen) {
    this.screen = screen;
    this.plot = new Plot("histogram");
  }

  draw() {
    const { edges, bins, standsFor } = this.screen.cuts;
    const { size } = this.plot;
    this.x = scale(edges[0], edges.at(-1), 0, size.width);
    this.y = scale(0, 1.05 * Math.max(...bins), size.height, 0);
    const bars = bins.map((rows, bin) => this.bar(bin, 0, rows)).join("");
    this.removed = make("path.bars.noise");
    this.plot.still.replaceChildren(
      ...leftAxis(this.y, size, (rows) => brief(Math.round(rows * standsFor)), 1),
      make("path.bars.size", { d: bars }),
      ...labelAxis(this.screen.cuts, this.x, size),
    );
    this.plot.moving.replaceChildren(this.removed);
  }

  bar(bin, from, to) {
    const { edges } = this.screen.cuts;
    const [left, right] = [this.x(edges[bin]) + 0.4, this.x(edges[bin + 1]) - 0.4];
    return from < to ? `M${left} ${this.y(from)}V${this.y(to)}H${right}V${this.y(from)}Z` : "";
  }

  follow(stop) {
    const { bins } = this.screen.cuts;
    set(this.removed, { d: bins.map((rows, bin) => this.bar(bin, rows - stop.bins[bin], rows)).join("") });
  }
}

export class Scatter {
  constructor(screen) {
    this.screen = screen;
    this.plot = new Plot("scatter");
    this.tip = make("div.tip");
    set(this.plot.node, {
      pointermove: (event) => this.point(this.nearest(event)),
      pointerleave: () => this.point(-1),
      click: (event) => this.nearest(event) >= 0 && screen.open(screen.cuts.points.row[this.nearest(event)]),
    }).append(this.tip);
  }

  draw() {
    const { edges, points, planted } = this.screen.cuts;
    const { size } = this.plot;
    const [low, high] = [edges[0], edges.at(-1)];
    const [least, most] = this.screen.cuts.isClass ? [low, high] : [Math.min, Math.max].map((end) => clamp(end(...points.suggested), low, high));
    const [x, y] = [scale(least, most, 4, size.width - 4), scale(low, high, size.height - 4, 4)];
    this.spots = points.label.map((label, i) => [
      x(clamp(points.suggested[i] + spread(this.screen.cuts, i, 0.7549), low, high)),
      y(clamp(label + spread(this.screen.cuts, i, 0.5698), low, high)),
    ]);
    this.marks = this.spots.map(([left, top]) => `M${left.toFixed(1)} ${top.toFixed(1)}h0`);
    const marks = (kind, isIn) => make(`path.points.${kind}`, { d: this.marks.filter((_, i) => isIn(i)).join("") });
    const revealed = new Set(this.screen.isRevealed ? planted : []);
    this.removed = make("path.points.noise");
    this.ring = make("circle.ring");
    this.plot.still.replaceChildren(
      ...leftAxis(y, size, tickText(this.screen.cuts, 6), this.screen.cuts.words.length ? 1 : 0),
      ...labelAxis(this.screen.cuts, x, size),
      make("line.axis", { x1: x(least), y1: y(least), x2: x(most), y2: y(most) }),
      marks("planted", (i) => revealed.has(points.place[i])),
      ...Array.from({ length: LAYERS }, (_, layer) => marks("size", (i) => i % LAYERS === layer)),
    );
    this.plot.moving.replaceChildren(this.removed, this.ring);
  }

  // The points are in the ranking's order, so the removed ones come first.
  follow(stop) {
    set(this.removed, { d: this.marks.slice(0, below(this.screen.cuts.points.place, stop.count)).join("") });
  }

  nearest(event) {
    const [left, top] = this.plot.pointAt(event);
    const distances = this.spots.map(([x, y]) => Math.hypot(x - left, y - top));
    const least = Math.min(...distances);
    return least < REACH_PIXELS ? distances.indexOf(least) : -1;
  }

  point(index) {
    this.plot.node.classList.toggle("pointing", index >= 0);
    if (index < 0) return;
    const { place, label, suggested } = this.screen.cuts.points;
    const [cx, cy] = this.spots[index];
    set(this.ring, { cx, cy, r: 6 });
    const [given, likely] = [label, suggested].map((values) => labelText(this.screen.cuts, values[index]));
    this.tip.textContent = `#${place[index] + 1}: ${given} → ${likely}`;
    this.tip.style.top = `${cy - 34}px`;
    this.tip.style.right = `${Math.max(0, this.plot.size.width - cx - 60)}px`;
  }
}
