// Running the lecture: pause, start, rename, extend, end, and typed notes.

import { askForName, confirmed } from "../shared/dialogs.js";
import { byId, dateAndTime, element, field, onSubmit, setText } from "../shared/dom.js";
import { describeClass, nameOf } from "../shared/lectures.js";
import { get, pageUrl } from "../shared/server.js";

const MARKER_REST_MS = 1000;
const EXTENSION_MINUTES = 10;

export async function rename(control, lecture) {
  const name = await askForName(
    "Rename the lecture",
    "Its transcript stays as it is.",
    "Rename",
    lecture.name,
  );
  if (name !== null) await control.command("rename-lecture", { lecture: lecture.id, name });
}

/** "pausing" or "resuming" while the daemon has yet to answer that, or else null. */
export function transition(control) {
  if (control.awaits("pause") || control.awaits("end-lecture")) return "pausing";
  return control.awaits("resume") ? "resuming" : null;
}

export function setUpLecture(control) {
  function show() {
    const { paused, lecture, class: timetabled } = control.state;
    const pending = { pausing: "Pausing…", resuming: "Resuming…" }[transition(control)];
    setText(byId("pause"), pending ?? (paused ? "Resume captions" : "Pause captions"));
    byId("pause").setAttribute("aria-disabled", Boolean(pending));
    setText(byId("lecture-name"), nameOf(lecture));
    setText(byId("lecture-began"), lecture.ended ? "Ended" : `Began ${dateAndTime(lecture.started)}`);
    byId("end-lecture").disabled = lecture.ended;
    setText(byId("class-times"), describeClass(timetabled, lecture));
    byId("class-times").hidden = !byId("class-times").textContent;
    byId("extend").hidden = !timetabled.ends;
  }
  for (const change of ["console", "waiting"]) control.on(change, show);

  byId("pause").onclick = () =>
    transition(control) || control.command(control.state?.paused ? "resume" : "pause");
  byId("rename").onclick = () => control.state && rename(control, control.state.lecture);
  byId("extend").onclick = () => control.command("extend-class", { minutes: EXTENSION_MINUTES });

  let refusedName = "";
  byId("start-lecture").onclick = async () => {
    const consequence = control.state?.paused
      ? "This begins a new transcript, and resumes captions: what you say next is shown to the class."
      : "This ends the current transcript and begins a new one.";
    const choice = await courseChoice(control);
    const more = choice ? [field("Course", choice)] : [];
    const name = await askForName("New lecture", consequence, "Start lecture", refusedName, ...more);
    if (name === null) return;
    const course = (control.asLecturer ? control.state.class.course : choice?.value) || undefined;
    refusedName = (await control.command("start-lecture", { name, course })) ? "" : name;
  };

  byId("end-lecture").onclick = async () => {
    const consequence = "Captions stop. Students can still read and download what was said.";
    if (!(await confirmed("End this lecture?", consequence, "End lecture"))) return;
    byId("start-lecture").focus(); // this button is about to be disabled
    await control.command("end-lecture");
  };

  offerNotes((text) => control.command("note", { text }, "note-problem"));
}

/** The operator may start a lecture of any course. Resolves with a <select> of them, or with null. */
async function courseChoice({ state, token }) {
  if (state?.role !== "operator" || !state.class.scheduled) return null;
  const courses = await get(pageUrl("v1/courses", {}), token).then(
    (response) => response.json(),
    () => [], // the timetable's own choice will still do
  );
  const options = courses.map(({ course, title }) => new Option(title, course));
  return element("select", { id: "course" }, new Option("As the timetable says", ""), ...options);
}

function offerNotes(send) {
  onSubmit(byId("note-form"), async () => {
    const text = byId("note").value.trim();
    byId("note").value = "";
    if (text && !(await send(text))) byId("note").value ||= text;
  });
  for (const marker of document.querySelectorAll(".marker")) {
    // It rests until it has been seen to work, so that pressing again out of doubt sends nothing.
    marker.onclick = async () => {
      if (marker.hasAttribute("aria-disabled")) return;
      marker.setAttribute("aria-disabled", "true");
      await send(marker.textContent);
      setTimeout(() => marker.removeAttribute("aria-disabled"), MARKER_REST_MS);
    };
  }
}
