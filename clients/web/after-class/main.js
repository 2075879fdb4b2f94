// The lecturer's page of a course: its lectures, its students' link, its glossary and its settings.

import { glossaryCard } from "../console/glossary.js";
import { confirmRenewal, showInvitation } from "../console/students.js";
import { Course } from "../course/api.js";
import { Library } from "../course/library.js";
import { inform } from "../shared/ask.js";
import { confirmed, showProblem, showWarnings } from "../shared/dialogs.js";
import { byId, element, onSubmit, setText, timeOfDay, whenChanged } from "../shared/dom.js";
import { poll } from "../shared/polling.js";
import { pageUrl, query, request } from "../shared/server.js";
import { heldToken, keepToken, renewingToken, withToken } from "../shared/token.js";

const REFRESH_MS = 5000;
const READ_ONLY = "These are copies. To correct a lecture, open this page on the computer of its room.";

heldToken();
const course = new Course(query.get("course"), withToken);
let about = null;

const library = new Library(course, (fields) =>
  about.editable
    ? pageUrl("lecture", { course: course.id, ...fields })
    : pageUrl("course", { course: course.id, ...fields, code: about.code }),
);

const showGlossary = glossaryCard(async (fields) => {
  try {
    const result = await course.send("PUT", "/glossary", fields);
    showGlossary(result);
    return { ok: true, result };
  } catch ({ message }) {
    return { ok: false, error: message };
  }
});

const showConsoles = whenChanged((rooms) => {
  const links = rooms.map((room) =>
    element(
      "a",
      { className: "button primary", href: pageUrl("console", { room, course: course.id }) },
      rooms.length > 1 ? `Open the console of ${room}` : "Open the console",
    ),
  );
  byId("consoles").replaceChildren(...links);
});

// Only when the server's own change, so that a choice that is not saved yet stays.
const showSettings = whenChanged(({ hold, language }) => {
  byId("hold").checked = hold;
  byId("language").value = language ?? "";
});

function show(latest) {
  about = latest;
  const { title, live, next, link, hold, language, editable, role, consoles } = about;
  setText(byId("title"), title);
  document.title = `${title} – after class`;
  const coming = next ? `Next class: ${timeOfDay(next.starts)}, in ${next.room}` : "After class";
  setText(byId("next"), live ? `In class now, in ${live.title || live.room}` : coming);
  showConsoles(consoles.filter((room) => role === "lecturer" || room === live?.room));
  showInvitation({ link, course: course.id });
  showSettings({ hold, language });
  showWarnings(editable ? [] : [READ_ONLY]);
  for (const part of document.querySelectorAll(".editing")) part.hidden = !editable;
  byId("library").hidden = byId("cards").hidden = false;
}

async function refresh() {
  try {
    show(await course.get(""));
    if (!library.searching) await library.refresh();
    if (about.editable) showGlossary(await course.get("/glossary"));
  } catch ({ message }) {
    showWarnings([message]);
  }
}

async function renewCode() {
  if (!(await confirmRenewal())) return;
  await course.send("POST", "/code");
  await refresh();
}

async function renewToken() {
  const consequence =
    "The old link stops working at once, for everyone who has it. You are shown the new one.";
  if (!(await confirmed("Renew the lecturer's link?", consequence, "Renew link"))) return;
  const token = await renewingToken(async (old) => {
    const { token } = await (await request(course.url("/token"), old, { method: "POST" })).json();
    return about.role === "lecturer" ? keepToken(token) : token;
  });
  const link = Object.assign(new URL(about.link), { hash: `token=${token}` });
  inform("Keep this link, and show it to no student", link.href);
}

byId("library").append(library.node);
byId("renew").onclick = () => renewCode().catch(({ message }) => showProblem(message));
byId("renew-token").onclick = () => renewToken().catch(({ message }) => showProblem(message));
byId("settings").oninput = () => setText(byId("settings-state"), "Not saved yet");
onSubmit(byId("settings"), async () => {
  try {
    const language = byId("language").value.trim() || null;
    show(await course.send("PATCH", "", { hold: byId("hold").checked, language }));
    showProblem("", "settings-problem");
    setText(byId("settings-state"), "Saved");
  } catch ({ message }) {
    showProblem(message, "settings-problem");
  }
});
if (course.id) poll(refresh, REFRESH_MS);
else showWarnings(["This link names no course. Ask whoever runs captiond for your course's link."]);
