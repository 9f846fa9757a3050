// The samples on both sides of the cut: the last that γ removes, and the first that it keeps.

import { below, clamp, make, whole } from "./dom.js";

const MOST_EACH_SIDE = 8;
const ROW_WIDTH = 190;
const CAPTION_HEIGHT = 36;

const chanceText = (chance) => (chance > 0.99 ? ">99%" : chance < 0.01 ? "<1%" : `${Math.round(100 * chance)}%`);

export class Strip {
  constructor(screen) {
    this.screen = screen;
    this.sides = [make("div.samples.removed"), make("div.samples.kept")];
    this.node = make(
      "div.strip",
      {},
      make("h4.noise", {}, make("span", {}, "Click a sample to review it"), "◂ Last removed"),
      make("h4.size", {}, "First kept ▸"),
      this.sides,
    );
  }

  draw() {
    const { clientWidth, clientHeight } = this.sides[0];
    const width = this.screen.cuts.hasPictures ? clientHeight - CAPTION_HEIGHT : ROW_WIDTH;
    this.most = clamp(Math.round(clientWidth / (width + 8)), 1, MOST_EACH_SIDE);
    this.node.style.setProperty("--each-side", this.most);
    this.built = new Map();
  }

  follow({ count }) {
    this.screen.cuts.beside(count, this.most).forEach((cards, side) => {
      const nodes = cards.map((card) => this.built.get(card.place) ?? this.build(card));
      const { children } = this.sides[side];
      // Replacing a sample between the press and the release would swallow the click.
      if (nodes.length !== children.length || nodes.some((node, i) => node !== children[i]))
        this.sides[side].replaceChildren(...nodes);
    });
  }

  build(card) {
    const { cuts, isRevealed } = this.screen;
    const isPlanted = isRevealed && cuts.planted[below(cuts.planted, card.place)] === card.place;
    const chance = card.probability === null ? "" : `${chanceText(card.probability)} wrong`;
    const node = make(
      `button.sample.${cuts.hasPictures ? "pictured" : "tabular"}`,
      { type: "button", "data-row": card.row, title: card.name, click: () => this.screen.open(card.row) },
      card.picture && make("img", { src: card.picture, alt: card.name }),
      isPlanted && make("span.badge", {}, "planted"),
      make("div.numbers", {}, make("b", {}, card.label), make("span", {}, `→ ${card.suggested}`)),
      card.values.map(([name, value]) => make("div.value", {}, make("span", {}, name), make("span", {}, value))),
      make("div.foot", {}, make("span", {}, `#${whole(card.place * cuts.standsFor + 1)}`), make("span", {}, card.decision || chance)),
    );
    this.built.set(card.place, node);
    return node;
  }
}
