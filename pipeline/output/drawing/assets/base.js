// The helpers that every HTML page includes. A page's scripts share one global scope.
"use strict";

const byId = (id) => document.getElementById(id);

/** The `data` argument of `build_html_page`. */
const data = JSON.parse(byId("data").textContent);

/** Creates an element. String children become text nodes, never markup; null ones are skipped. */
function createElement(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.flat().filter((child) => child !== null));
  return element;
}

/** Formats a probability as a percentage, capped at 99.9% so that it never implies certainty. */
function formatPercent(probability) {
  return `${Math.min(100 * probability, 99.9).toFixed(1)}%`;
}

/** Formats a count with its noun: "1 number", "1,200 numbers". */
function formatCount(count, noun) {
  const pluralSuffix = count === 1 ? "" : "s";
  return `${count.toLocaleString("en")} ${noun}${pluralSuffix}`;
}
