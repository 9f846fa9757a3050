// The curves against γ, with the cut as a handle on them.

import { between, bottomAxis, leftAxis, Plot, rightAxis, scale, through } from "./axes.js";
import { below, clamp, make, percent, roundPercent, set, signed } from "./dom.js";

const STAR = "M0-10 2.9-4 9.5-3.1 4.8 1.5 5.9 8.1 0 5-5.9 8.1-4.8 1.5-9.5-3.1-2.9-4Z";
const SNAP_PIXELS = 4;
const KEY_STEPS = { ArrowLeft: -1, ArrowDown: -1, ArrowRight: 1, ArrowUp: 1, PageDown: -10, PageUp: 10 };

// A trace of noise must not read as none.
function level(value) {
  if (value > 0 && value < 0.001) return "<.001";
  return value.toFixed(value > 0 && value < 0.01 ? 3 : 2).replace("-", "−");
}

export class Curves {
  constructor(screen) {
    this.screen = screen;
    this.plot = new Plot("curves");
    this.legend = make("div.legend");
    this.handle = make("div.handle", {
      role: "slider",
      tabindex: 0,
      "aria-label": "γ, the share of rows removed",
      "aria-valuemin": 0,
      title: "Drag, or use the arrow keys. Shift moves by one row.",
      keydown: (event) => this.press(event),
    });
    set(this.plot.node, {
      pointerdown: (event) => this.grab(event),
      pointermove: (event) => screen.isDragging && this.drag(event),
      lostpointercapture: () => screen.release(),
    }).append(this.handle);
  }

  grab(event) {
    if (event.button) return;
    event.preventDefault();
    this.handle.focus({ preventScroll: true, focusVisible: false });
    this.plot.node.setPointerCapture(event.pointerId);
    this.screen.isDragging = true;
    const isOnHandle = event.target === this.handle;
    this.offset = isOnHandle ? this.plot.pointAt(event)[0] - this.x(this.screen.gamma) : 0;
    if (!isOnHandle) this.drag(event);
  }

  drag(event) {
    const { cuts } = this.screen;
    const across = this.plot.pointAt(event)[0] - this.offset;
    const wanted = clamp(across / this.width, 0, 1) * this.x.high * cuts.rows;
    const isOnStar = Math.abs(across - this.x(cuts.chosen / cuts.rows)) < SNAP_PIXELS;
    this.screen.move(isOnStar ? cuts.chosen : cuts.nearest(wanted));
  }

  press(event) {
    const { cuts, count } = this.screen;
    const steps = KEY_STEPS[event.key];
    const ends = { Home: 0, End: cuts.nearest(this.x.high * cuts.rows) };
    const wanted = steps && (event.shiftKey ? count + steps : cuts.stepFrom(count, steps));
    const target = wanted ?? ends[event.key];
    if (target === undefined || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    this.screen.move(target);
  }

  draw() {
    const { cuts, span, rnf, gain, isRevealed } = this.screen;
    this.plot.node.classList.toggle("two-axes", Boolean(gain));
    const hasBand = "low" in cuts.stops[0];
    this.drawLegend(hasBand); // first, since the plot gets the room that it leaves
    const { size } = this.plot;
    const [x, y] = [scale(0, span, 0, size.width), scale(0, 1.04, size.height, 0)];
    Object.assign(this, { x, y, width: size.width });
    const xs = cuts.stops.map((stop) => x(stop.count / cuts.rows));
    const heights = (value) => cuts.stops.map((stop) => y(value(stop, 1 - stop.count / cuts.rows)));
    const line = (kind, value) => make(`path.line.${kind}`, { d: through(xs, heights(value)) });
    const [least, most] = cuts.asGood.map((count) => x(count / cuts.rows));
    const chosen = cuts.chosen / cuts.rows;
    const peak = Math.max(0, 1 - chosen - cuts.at(cuts.chosen).noise);
    const clipped = make(
      "svg",
      { width: size.width, height: size.height + 1 },
      make("rect.as-good", { x: least, width: Math.max(2, most - least), height: size.height }),
      hasBand &&
        make("path.band.noise", {
          d: between(
            xs,
            heights((stop) => stop.low),
            heights((stop) => stop.high),
          ),
        }),
      rnf && this.rnfCurves(rnf),
      line("size", (_, kept) => kept),
      line("noise", (stop) => stop.noise),
      line("gap", (stop, kept) => kept - stop.noise),
      gain && this.gainCurve(gain, size),
      isRevealed &&
        make("path.rug", {
          d: cuts.planted.map((at) => `M${x((at + 0.5) / cuts.rows)} ${size.height}v-12`).join(""),
        }),
    );
    this.plot.still.replaceChildren(
      ...leftAxis(y, size, String),
      ...bottomAxis(x, size, roundPercent),
      ...(gain ? rightAxis(this.gainY, size, (tick) => signed(tick, roundPercent)) : []),
      clipped,
    );
    this.shade = make("rect.shade", { height: size.height });
    this.cut = make("line.cut", { y1: -4, y2: size.height });
    this.dots = ["size", "noise", "gap"].map((kind) => make(`circle.dot.${kind}`, { r: 4.5 }));
    const star = make("path.star.gap", {
      d: STAR,
      transform: `translate(${x(chosen)} ${y(peak)}) scale(1.2)`,
    });
    this.plot.moving.replaceChildren(this.shade, this.cut, ...this.dots, star);
  }

  rnfCurves({ gamma, noise_level, objective, chosen }) {
    const [xs, best] = [gamma.map(this.x), chosen.indexOf(true)];
    const [left, top] = [xs[best], this.y(objective[best])];
    return make(
      "g.rnf",
      {},
      make("path.line.noise", { d: through(xs, noise_level.map(this.y)) }),
      make("path.line.gap", { d: through(xs, objective.map(this.y)) }),
      make("path.star.gap", { d: STAR, transform: `translate(${left} ${top}) scale(0.8)` }),
      make("text.note", { x: left, y: top + 22 }, `RNF drops ${percent(gamma[best])}`),
    );
  }

  // The server gives gains; the chart shows the change in error, so lower is better, as for noise.
  gainCurve({ gamma, gain, low, high }, size) {
    const inView = below(gamma, this.x.high) + 1;
    const [best, worst] = [
      Math.max(0.01, ...high.slice(0, inView)),
      Math.min(-0.01, ...low.slice(0, inView)),
    ];
    const margin = 0.06 * (best - worst);
    this.gainY = scale(-best - margin, margin - worst, size.height, 0);
    const [xs, heights] = [gamma.map(this.x), (gains) => gains.map((each) => this.gainY(-each))];
    return make(
      "g.tested",
      {},
      make("line.zero", { x2: size.width, y1: this.gainY(0), y2: this.gainY(0) }),
      make("path.band", { d: between(xs, heights(low), heights(high)) }),
      make("path.line", { d: through(xs, heights(gain)) }),
      heights(gain).map((cy, i) => make("circle.dot", { cx: xs[i], cy, r: 3.5 })),
    );
  }

  drawLegend(hasBand) {
    const { cuts, gain } = this.screen;
    const [least, most] = cuts.asGood.map((count) => percent(count / cuts.rows));
    this.values = [0, 1, 2].map(() => make("b"));
    const entry = (kind, title, ...words) => make(`span.${kind}`, { title }, make("i"), ...words);
    const doubt = hasBand
      ? " The band shows the doubt about which labels are wrong. The true level can lie outside it."
      : "";
    const tested = gain?.helped ? "Test error" : "Test error: no measurable gain";
    const entries = [
      entry("size", "The share of rows that is kept.", "Sample size", this.values[0]),
      entry(
        "noise",
        `Label noise among the kept rows, relative to all rows.${doubt}`,
        "Noise level",
        this.values[1],
      ),
      entry("gap", "Sample size minus noise level. Wider is better.", "Their gap", this.values[2]),
      entry("as-good", "The gap is within 0.01 of the chosen γ's.", `About as good: ${least} to ${most}`),
      gain && entry("tested", "Against training on the raw labels, with its 95% interval.", tested),
    ];
    this.legend.replaceChildren(...entries.filter(Boolean));
  }

  follow(stop) {
    const { gamma } = this.screen;
    const left = this.x(gamma);
    set(this.shade, { width: left });
    set(this.cut, { x1: left, x2: left });
    [1 - gamma, stop.noise, 1 - gamma - stop.noise].forEach((value, i) => {
      set(this.dots[i], { cx: left, cy: this.y(clamp(value, 0, this.y.high)) });
      this.values[i].textContent = level(value);
    });
    this.handle.textContent = `γ = ${percent(gamma)}`;
    this.handle.style.transform = `translateX(calc(${left}px - 50%))`;
    set(this.handle, {
      "aria-valuenow": 100 * gamma,
      "aria-valuemax": 100 * this.x.high,
      "aria-valuetext": `${percent(gamma)}, ${this.screen.cuts.inAll(stop.count)} removed`,
    });
  }
}
