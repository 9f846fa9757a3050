// What is known about the cuts of a ranking. A cut is the number of top rows that it removes.

import { below, whole } from "./dom.js";

export class Cuts {
  constructor(digest) {
    Object.assign(this, digest, { stops: [], cards: [] });
    this.steps = digest.stops.map((stop) => stop.count);
    this.learn(digest);
  }

  // The server describes every cut that is saved, so what is on screen at rest is always exact.
  learn({ stops, cards }) {
    const add = (known, items, key) => {
      for (const item of items) {
        const at = below(known, item[key], (each) => each[key]);
        if (known[at]?.[key] !== item[key]) known.splice(at, 0, item);
      }
    };
    add(this.stops, stops, "count");
    add(this.cards, cards, "place");
  }

  // A cut that was typed lies between two known ones until the server has answered.
  at(count) {
    const index = below(this.stops, count, (stop) => stop.count);
    const [before, after] = [this.stops[index - 1], this.stops[index]];
    if (after.count === count) return after;
    const share = (count - before.count) / (after.count - before.count);
    const mix = (a, b) => (Array.isArray(a) ? a.map((each, i) => mix(each, b[i])) : a + share * (b - a));
    return { ...Object.fromEntries(Object.keys(after).map((key) => [key, mix(before[key], after[key])])), count };
  }

  // Of a folder that is too large for memory, each row here stands for many.
  inAll(count) {
    return whole(count * this.standsFor);
  }

  nearest(count) {
    const index = Math.min(below(this.steps, count), this.steps.length - 1);
    const [before = 0, after] = [this.steps[index - 1], this.steps[index]];
    return count - before < after - count ? before : after;
  }

  stepFrom(count, steps) {
    const index = steps < 0 ? below(this.steps, count) + steps : below(this.steps, count + 1) + steps - 1;
    return this.steps[Math.max(0, index)] ?? this.rows - 1;
  }

  // The known samples nearest to the cut, in the ranking's order.
  beside(count, most) {
    const index = below(this.cards, count, (card) => card.place);
    return [this.cards.slice(Math.max(0, index - most), index), this.cards.slice(index, index + most)];
  }
}
