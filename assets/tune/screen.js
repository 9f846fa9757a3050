// Tune's first screen. It holds the cut; its parts `draw` what stands still and `follow` the cut.

import { Counts } from "./counts.js";
import { Curves } from "./curves.js";
import { Cuts } from "./cuts.js";
import { clamp, make, set } from "./dom.js";
import { Histogram, Scatter } from "./labels.js";
import { Saver } from "./saver.js";
import { Strip } from "./strip.js";

const HEIGHTS = [400, 860];
const NEAR_THE_EDGE = 0.95;
const SWITCHES = {
  rnf: ["RNF's curves", "The paper's filter on the same data, in dotted lines."],
  gain: ["Test error", "Did cleaning help? The error of a model trained after dropping each γ."],
  planted: ["Reveal planted errors", "The errors that were planted for this demo."],
};

class Screen {
  constructor(parent, audit) {
    this.saver = new Saver(
      audit,
      () => this.version ?? null,
      () => {
        this.follow();
        this.leave();
      },
    );
    this.switchesKey = `rnf-switches ${audit}`;
    this.switchedOn = new Set(JSON.parse(sessionStorage.getItem(this.switchesKey)));
    this.parts = [Curves, Counts, Histogram, Scatter, Strip].map((Part) => new Part(this));
    const [curves, counts, histogram, scatter, strip] = this.parts;
    this.switches = make("div.switches");
    this.labelNames = [make("span"), make("span.ytitle")];
    const titled = (title, words, { plot }) => make("figure", {}, make("figcaption", { title }, words), plot.node);
    const meaning = "γ is a share of rows to drop for training, not a count of wrong labels.";
    this.node = make(
      "div.tune",
      {},
      make(
        "section.main",
        {},
        make("header", {}, make("h3", { title: meaning }, "How much to drop for training"), this.switches),
        curves.plot.node,
        curves.legend,
      ),
      make(
        "section.side",
        {},
        counts.node,
        titled("Wild labels are counted in the end bars.", [this.labelNames[0], ", kept and removed"], histogram),
        titled(
          "The top 500 suspects and an even sample of the rest. Wild labels sit on the edge.",
          [this.labelNames[1], " against its suggestion"],
          scatter,
        ),
      ),
      strip.node,
    );
    parent.append(this.node);
    this.otherTabs = new BroadcastChannel(`rnf-gamma ${audit}`);
  }

  get gamma() {
    return this.count / this.cuts.rows;
  }

  receive(data) {
    if (this.saver.receive(data.answered)) this.otherTabs.postMessage("saved");
    if (!this.saver.isSaving) this.leave();
    if (data.digest && data.version !== this.version) {
      Object.assign(this, { cuts: new Cuts(data.digest), version: data.version, span: 0 });
      for (const name of this.labelNames) name.textContent = data.digest.label;
    }
    if (data.version !== this.version) return this.saver.request || this.saver.ask();
    this.cuts.learn(data.around);
    Object.assign(this, { overlays: data.overlays, overlaysText: JSON.stringify(data.overlays), isBusy: data.isBusy });
    if (!this.isDragging) {
      const { rows, chosen } = this.cuts;
      const unsaved = this.saver.request?.gamma;
      const count = unsaved === undefined ? data.count : unsaved === null ? chosen : Math.round(unsaved * rows);
      this.count = Math.min(count, rows - 1);
    }
    this.draw();
  }

  move(count) {
    this.count = clamp(count, 0, this.cuts.rows - 1);
    if (!this.isDragging) this.save();
    this.draw();
  }

  release() {
    this.isDragging = false;
    this.save(0);
    this.draw();
  }

  save(delay) {
    this.saver.save(this.count === this.cuts.chosen ? null : this.gamma, delay);
  }

  backToChosen() {
    this.span = 0;
    this.move(this.cuts.chosen);
    this.saver.flush();
  }

  // A change of page would overtake the request that saves γ, so its link waits for the answer.
  holdLink(event) {
    const link = event.target.closest?.("[data-testid=stTopNavLink]");
    if (!link || !this.saver.isSaving || this.saver.isSilent || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    event.stopPropagation();
    this.heldLink = link;
    this.saver.flush();
  }

  leave() {
    const link = this.heldLink;
    this.heldLink = null;
    link?.click();
  }

  open(row) {
    this.saver.ask({ row });
  }

  // A curve that has not been measured yet is asked for, and appears when its job is done.
  toggle(name) {
    const isMissing = this.overlays[name] === null;
    if (isMissing) this.saver.ask({ study: name });
    if (isMissing || !this.switchedOn.delete(name)) this.switchedOn.add(name);
    sessionStorage.setItem(this.switchesKey, JSON.stringify([...this.switchedOn]));
    this.span = 0;
    this.draw();
  }

  // The axis grows when the cut comes to rest near its end, and never moves under a drag.
  fitSpan() {
    if (this.isDragging && this.span) return;
    const rnfGamma = this.rnf?.gamma[this.rnf.chosen.indexOf(true)] ?? 0;
    this.span = Math.min(1, Math.max(this.span, this.cuts.span, 1.4 * rnfGamma));
    if (this.gamma > NEAR_THE_EDGE * this.span) this.span = Math.min(1, 1.5 * this.gamma);
  }

  // The screen ends where the window does, so the samples are in view under any number of warnings.
  fitHeight() {
    const scrolled = this.node.getRootNode().host?.closest("[data-testid=stMain]")?.scrollTop ?? 0;
    const top = this.node.getBoundingClientRect().top + scrolled;
    if (!this.isDragging) this.node.style.setProperty("--height", `${clamp(innerHeight - top - 12, ...HEIGHTS)}px`);
  }

  draw() {
    if (!this.cuts) return;
    const shown = (name) => (this.switchedOn.has(name) && this.overlays[name]) || null;
    const isRevealed = this.switchedOn.has("planted");
    Object.assign(this, { rnf: shown("rnf"), gain: shown("gain"), isRevealed });
    this.fitSpan();
    const looks = JSON.stringify([this.version, this.span, this.size, this.isBusy, ...this.switchedOn]);
    if (looks + this.overlaysText !== this.looks) {
      this.looks = looks + this.overlaysText;
      this.drawSwitches();
      for (const part of this.parts) part.draw();
    }
    this.follow();
  }

  drawSwitches() {
    const isOn = { rnf: this.rnf, gain: this.gain, planted: this.isRevealed };
    const names = Object.keys(SWITCHES).filter((name) =>
      name === "planted" ? this.cuts.planted.length : name in this.overlays,
    );
    if (this.switches.children.length !== names.length) {
      const button = (name, [text, title]) =>
        make(`button.${name}`, { type: "button", title, click: () => this.toggle(name) }, text);
      this.switches.replaceChildren(...names.map((name) => button(name, SWITCHES[name])));
    }
    names.forEach((name, i) => {
      const button = set(this.switches.children[i], { "aria-pressed": Boolean(isOn[name]) });
      button.disabled = this.isBusy && this.overlays[name] === null;
    });
  }

  follow() {
    if (!this.cuts) return;
    const stop = this.cuts.at(this.count);
    for (const part of this.parts) part.follow(stop);
  }

  listen() {
    this.listeners?.abort();
    this.listeners = new AbortController();
    const { signal } = this.listeners;
    const refresh = () => this.saver.request || this.saver.ask();
    this.otherTabs.addEventListener("message", refresh, { signal });
    window.addEventListener("focus", refresh, { signal });
    window.addEventListener("resize", () => this.fitHeight(), { signal });
    // A click elsewhere may leave the page, so a γ that waits for the keys to end goes first.
    window.addEventListener("pointerdown", () => this.saver.flush(), { signal, capture: true });
    window.addEventListener("click", (event) => this.holdLink(event), { signal, capture: true });
    const page = this.node.getRootNode().host?.closest("[data-testid=stMainBlockContainer]");
    const sizes = new ResizeObserver(() =>
      requestAnimationFrame(() => {
        this.fitHeight();
        this.size = [this.node.clientWidth, this.node.clientHeight];
        this.draw();
      }),
    );
    for (const node of [this.node, page].filter(Boolean)) sizes.observe(node);
    signal.addEventListener("abort", () => sizes.disconnect());
  }
}

export default function ({ data, parentElement, setTriggerValue }) {
  // This runs again whenever `data` changes, so the screen lives on the element.
  parentElement.rnfTune ??= new Screen(parentElement, data.audit);
  const screen = parentElement.rnfTune;
  screen.saver.send = (request) => {
    if (screen.node.isConnected) setTriggerValue("request", request);
    return screen.node.isConnected;
  };
  screen.listen();
  screen.fitHeight();
  screen.receive(data);
  return () => screen.listeners.abort();
}
