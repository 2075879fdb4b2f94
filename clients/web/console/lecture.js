// Running the lecture: pause, start, rename, end, and typed notes.

import { byId, onSubmit, setText } from "../shared/dom.js";
import { askForName, confirmed } from "./dialogs.js";

const MARKER_REST_MS = 1000;

export const nameOf = (lecture) => lecture.name || "Unnamed lecture";

export function startOf(lecture) {
  return new Date(lecture.started).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
}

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
    const { paused, lecture } = control.state;
    const pending = { pausing: "Pausing…", resuming: "Resuming…" }[transition(control)];
    setText(byId("pause"), pending ?? (paused ? "Resume captions" : "Pause captions"));
    byId("pause").setAttribute("aria-disabled", Boolean(pending));
    setText(byId("lecture-name"), nameOf(lecture));
    setText(byId("lecture-began"), lecture.ended ? "Ended" : `Began ${startOf(lecture)}`);
    byId("end-lecture").disabled = lecture.ended;
  }
  for (const change of ["console", "waiting"]) control.on(change, show);

  byId("pause").onclick = () =>
    transition(control) || control.command(control.state?.paused ? "resume" : "pause");
  byId("rename").onclick = () => control.state && rename(control, control.state.lecture);

  let refusedName = "";
  byId("start-lecture").onclick = async () => {
    const consequence = control.state?.paused
      ? "This begins a new transcript, and resumes captions: what you say next is shown to the class."
      : "This ends the current transcript and begins a new one.";
    const name = await askForName("New lecture", consequence, "Start lecture", refusedName);
    if (name !== null) refusedName = (await control.command("start-lecture", { name })) ? "" : name;
  };

  byId("end-lecture").onclick = async () => {
    const consequence = "Captions stop. Students can still read and download what was said.";
    if (!(await confirmed("End this lecture?", consequence, "End lecture"))) return;
    byId("start-lecture").focus(); // this button is about to be disabled
    await control.command("end-lecture");
  };

  offerNotes((text) => control.command("note", { text }, "note-problem"));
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
