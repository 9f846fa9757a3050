// Making nodes and writing numbers. All text goes in as text nodes, never as HTML.

const SHAPES = new Set(["svg", "g", "path", "rect", "line", "circle", "text"]);

export function make(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = SHAPES.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  node.classList.add(...classes);
  node.append(...children.flat().filter(Boolean));
  return set(node, attributes);
}

export function set(node, attributes) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else node.setAttribute(name, value);
  }
  return node;
}

export const clamp = (value, least, most) => Math.min(most, Math.max(least, value));

const WHOLE = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
export const whole = (number) => WHOLE.format(number);

// The same digits as the server's `percent`, so that γ reads alike on every page.
export function percent(share) {
  const decimals = !share || share >= 0.01 ? 1 : share >= 0.0001 ? 2 : 4;
  return `${(100 * share).toFixed(decimals)}%`;
}

export const roundPercent = (share) => `${Number((100 * share).toPrecision(6))}%`;

export function signed(share, format = (size) => `${(100 * size).toFixed(1)}%`) {
  return (share < 0 ? "−" : share > 0 ? "+" : "") + format(Math.abs(share));
}

export function brief(number) {
  const size = Math.abs(number);
  if (size >= 1e15 || (size && size < 1e-4)) return number.toExponential(1);
  const notation = size >= 1e4 ? "compact" : "standard";
  return number.toLocaleString("en", { notation, maximumSignificantDigits: 6, useGrouping: false });
}

// How many of the ascending values lie below this one.
export function below(values, value, key = (each) => each) {
  let [low, high] = [0, values.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (key(values[middle]) < value) low = middle + 1;
    else high = middle;
  }
  return low;
}
