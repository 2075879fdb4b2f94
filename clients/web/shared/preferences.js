// How the reader likes the page. Remembered in this browser; a link may override it, as for a projector.

import { query } from "./server.js";

const KEY = "captiond.preferences.1";

// The allowed values of each; the first is the default.
const CHOICES = {
  theme: ["auto", "light", "dark", "contrast"],
  typeface: ["legible", "system", "serif", "mono"],
  spacing: ["normal", "close", "wide"],
  tentative: ["true", "false"],
  doubts: ["false", "true"],
  announce: ["false", "true"],
  original: ["false", "true"],
};
export const SIZES = [60, 70, 80, 90, 100, 115, 130, 150, 175, 200, 250, 300];

const dark = matchMedia("(prefers-color-scheme: dark)");
const contrast = matchMedia("(prefers-contrast: more)");
const stored = load();
const linked = Object.fromEntries(query);
if (linked.mode === "screen-reader") linked.announce = "true";

export function preference(name) {
  const candidates = [linked[name], stored[name]];
  if (name === "language") return candidates.find((code) => typeof code === "string") ?? "";
  if (name === "size")
    return candidates.map(Number).find((size) => size >= SIZES[0] && size <= SIZES.at(-1)) ?? 100;
  return candidates.find((value) => CHOICES[name].includes(value)) ?? CHOICES[name][0];
}

export function prefer(name, value) {
  delete linked[name];
  stored[name] = String(value);
  try {
    localStorage.setItem(KEY, JSON.stringify(stored));
  } catch {
    // Storage is blocked or full; the choice still holds for this visit.
  }
  apply();
}

function load() {
  try {
    return { ...JSON.parse(localStorage.getItem(KEY)) };
  } catch {
    return {};
  }
}

function apply() {
  const { dataset, style } = document.documentElement;
  for (const name of Object.keys(CHOICES)) dataset[name] = preference(name);
  if (dataset.theme === "auto") {
    // High contrast is dark here, which would not suit someone who asked for contrast on a light screen.
    dataset.theme = dark.matches ? (contrast.matches ? "contrast" : "dark") : "light";
  }
  style.setProperty("--scale", preference("size") / 100);
  dispatchEvent(new Event("preferences"));
}

dark.onchange = contrast.onchange = apply;
apply();
