// A subject's labels over time, or an item's labels by rater, with the row under review marked.

import { el } from "./parts.js";

const CHART = { width: 440, height: 104, left: 8, right: 70, top: 8, bottom: 22 };

function svg(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [key, value] of Object.entries(attributes)) node.setAttribute(key, value);
  node.append(...children.flat().filter(Boolean));
  return node;
}

function scale(values, from, to) {
  const [least, most] = [Math.min(...values), Math.max(...values)];
  return (value) => from + (to - from) * (most > least ? (value - least) / (most - least) : 0.5);
}

export function historyChart(card, { title, points, isTimed }) {
  const { width, height, left, right, top, bottom } = CHART;
  const own = points.find((point) => point.row === card.row);
  const heights = [...points.map((point) => point.label), card.suggested ?? points[0].label];
  const x = scale(
    points.map((point) => point.at),
    left,
    width - right,
  );
  const y = scale(heights, height - bottom, top);
  const text = (content, at, level, anchor) =>
    svg("text", { x: at, y: level, "text-anchor": anchor }, content);
  const dot = (point, attributes) =>
    svg(
      "circle",
      { cx: x(point.at), cy: y(point.label), ...attributes },
      svg("title", {}, `${point.when} ${point.text}`),
    );
  const byLabel = points.toSorted((a, b) => a.label - b.label);
  const [lowest, highest] = [byLabel[0], byLabel.at(-1)];
  const levels = y(lowest.label) - y(highest.label) > 12 ? [lowest, highest] : [highest];
  const others = points.filter((point) => point !== own);
  return [
    el("h4", {}, title),
    svg(
      "svg",
      { class: "history", viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": title },
      isTimed && svg("polyline", { points: others.map((point) => [x(point.at), y(point.label)]).join(" ") }),
      others.map((point) => dot(point, { r: 2.5 })),
      own &&
        card.suggested !== undefined &&
        dot(
          { ...own, label: card.suggested, text: `suggested: ${card.text.suggested}` },
          { r: 4, class: "guess" },
        ),
      own && dot(own, { r: 5, class: "own" }),
      levels.map((point) => text(point.text, width - right + 12, y(point.label) + 4, "start")),
      isTimed && text(points[0].when, 0, height - 3, "start"),
      isTimed && text(points.at(-1).when, width - right + 8, height - 3, "end"),
    ),
  ];
}
