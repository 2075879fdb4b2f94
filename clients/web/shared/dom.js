// Text reaches the page only through text nodes, so markup in a caption or a name stays text.

export const byId = (id) => document.getElementById(id);

/** A name with a dash, such as "aria-label", is an attribute, as is "role"; any other is a property. */
export function element(tag, properties = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(properties)) {
    if (name.includes("-") || name === "role") node.setAttribute(name, value);
    else node[name] = value;
  }
  node.append(...children);
  return node;
}

export function field(label, control) {
  return element("div", { className: "field" }, element("label", { htmlFor: control.id }, label), control);
}

/** Leave equal text alone: rewriting it would drop a selection, and a screen reader would repeat it. */
export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

/** Wrap `draw` so that it runs only for a new value. Redrawing a list would take the focus out of it. */
export function whenChanged(draw) {
  let last;
  return (value) => {
    if (last === JSON.stringify(value)) return;
    last = JSON.stringify(value);
    draw(value);
  };
}

/** Wrap `draw` so that a burst of calls, as for each caption that an edit changes, runs it once at the end. */
export function onceForAll(draw) {
  let pending = false;
  return () => {
    if (pending) return;
    pending = true;
    queueMicrotask(() => {
      pending = false;
      draw();
    });
  };
}

/**
 * Show `values` as the children of `list`. Each keeps its node, and the focus with it, from one call to the
 * next: `make()` returns a {node, show(value)} for each new `key(value)`.
 */
export function keyedList(list, key, make) {
  let items = new Map();
  return (values) => {
    const before = items;
    items = new Map(values.map((value) => [key(value), before.get(key(value)) ?? make()]));
    for (const [id, { node }] of before) if (!items.has(id)) node.remove();
    for (const [index, value] of values.entries()) {
      const { node, show } = items.get(key(value));
      show(value);
      if (list.children[index] !== node) list.insertBefore(node, list.children[index] ?? null);
    }
  };
}

export function count(number, noun) {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}

export function onSubmit(form, action) {
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    action();
  });
}

/** An ISO date, or a Unix time, in the reader's own time zone. */
export function dateAndTime(when) {
  const date = new Date(typeof when === "number" ? 1000 * when : when);
  return date.toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
}

/** A Unix time, with its date unless that is today. */
export function timeOfDay(seconds) {
  const date = new Date(1000 * seconds);
  const today = date.toDateString() === new Date().toDateString();
  return today ? date.toLocaleTimeString([], { timeStyle: "short" }) : dateAndTime(seconds);
}

/** 75 gives "1:15", and 3675 gives "1:01:15". */
export function clock(seconds) {
  const [h, m, s] = [seconds / 3600, (seconds / 60) % 60, seconds % 60].map(Math.floor);
  const two = (number) => String(number).padStart(2, "0");
  return h ? `${h}:${two(m)}:${two(s)}` : `${m}:${two(s)}`;
}
