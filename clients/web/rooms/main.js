// The operator's page of every room, on a daemon or a relay.

import { showWarnings } from "../shared/dialogs.js";
import { byId, count, element, keyedList, setText } from "../shared/dom.js";
import { describeClass, nameOf } from "../shared/lectures.js";
import { poll } from "../shared/polling.js";
import { get, pageUrl } from "../shared/server.js";
import { describeState } from "../shared/status.js";
import { heldToken, withToken } from "../shared/token.js";

const REFRESH_MS = 2000;
const PATIENCE_MS = 10_000; // a dead network closes nothing
const FLOOR_DB = -60;

let relay = false;

const fetchJson = (path) =>
  withToken(async (token) => (await get(pageUrl(path, {}), token, AbortSignal.timeout(PATIENCE_MS))).json());

const showRooms = keyedList(byId("rooms"), ({ room }) => room, row);

function row() {
  const cell = (className, ...parts) => element("td", { className }, ...parts);
  const [name, badge] = [element("a", { dir: "auto" }), element("span", { className: "state" })];
  const [lectureName, times] = [element("p", { dir: "auto" }), element("p", { className: "hint" })];
  const meter = element(
    "div",
    { className: "level", role: "meter", "data-tone": "good", "aria-valuemin": FLOOR_DB, "aria-valuemax": 0 },
    element("div"),
  );
  const [lag, readers, needs] = [cell("delay"), cell("readers"), cell("attention")];
  const cells = [
    cell("status", badge),
    cell("class", lectureName, times),
    cell("sound", meter),
    lag,
    readers,
    needs,
  ];
  return {
    node: element("tr", {}, element("th", { scope: "row" }, name), ...cells),
    show({ room, title, state, lecture, class: timetabled, level, delay, viewers, attention }) {
      const under = lecture && !lecture.ended;
      const [label, tone] = describeState(state === "paused" && !under ? "between-classes" : state);
      const decibels = Math.min(Math.max(level, FLOOR_DB), 0);
      setText(name, title || room);
      if (!relay) name.href = pageUrl("console", { room });
      setText(badge, label);
      badge.dataset.tone = tone;
      setText(lectureName, under ? nameOf(lecture) : "");
      setText(times, timetabled ? describeClass(timetabled, lecture) : "");
      meter.hidden = level === null;
      meter.setAttribute("aria-label", `Sound level in ${title || room}`);
      meter.setAttribute("aria-valuenow", Math.round(decibels));
      meter.style.setProperty("--level", 1 - decibels / FLOOR_DB);
      setText(lag, delay === null || !under ? "" : `${delay.toFixed(1)} s`);
      setText(readers, String(viewers ?? ""));
      setText(needs, attention.join("\n"));
    },
  };
}

function summarise(text, tone) {
  setText(byId("summary"), text);
  byId("summary").dataset.tone = tone;
  document.title = `${text} – all rooms`; // all that shows of a tab in the background
}

async function refresh() {
  try {
    const overview = await fetchJson("v1/overview");
    const { rooms, warnings } = overview;
    const needy = rooms.filter(({ attention }) => attention.length).length;
    ({ relay } = overview);
    showRooms(rooms);
    showWarnings(warnings);
    byId("board").hidden = !rooms.length;
    if (needy) summarise(`${count(needy, "room")} ${needy > 1 ? "need" : "needs"} attention`, "bad");
    else if (warnings.length) summarise(count(warnings.length, "warning"), "wary");
    else summarise(rooms.length ? "All is well" : "No rooms yet", rooms.length ? "good" : "idle");
  } catch ({ message }) {
    byId("board").hidden = true; // old figures would pass for new ones
    showWarnings([message]);
    summarise("Disconnected", "bad");
  }
}

// Fetched only on request, because this page may be on a wall and the links hold the codes.
async function listCourses() {
  try {
    const courses = await fetchJson("v1/courses");
    byId("courses").replaceChildren(...courses.map(courseItem));
    setText(
      byId("courses-state"),
      courses.length ? "" : "There are no courses. They come from the timetable.",
    );
  } catch ({ message }) {
    setText(byId("courses-state"), message);
  }
}

function courseItem({ course, title, link, token }) {
  const to = (href, text) =>
    element("a", { href, className: "button", "aria-label": `${text}: ${title}` }, text);
  const links = [to(link, "Students' link"), to(pageUrl("after-class", { course }), "Lectures")];
  if (!relay) links.push(to(Object.assign(new URL(link), { hash: `token=${token}` }), "Lecturer's link"));
  return element(
    "li",
    { className: "row" },
    element("h3", { className: "grow", dir: "auto" }, title),
    ...links,
  );
}

heldToken();
byId("courses-card").ontoggle = ({ target }) => target.open && listCourses();
poll(refresh, REFRESH_MS, { whileHidden: true });
