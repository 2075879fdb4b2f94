// Questions and failures. The browser's own confirm() would halt the page, and its microphone with it.

import { byId, setText } from "../shared/dom.js";

export const NO_CONNECTION = "That was not done: there is no connection to captiond.";

/** Say what went wrong, or with "" nothing. `place` is the id of a form's own line for that. */
export function showProblem(text, place = "problem") {
  setText(byId(place), text);
  if (place === "problem") byId("dismiss").hidden = !text;
  else if (text) byId(place).closest("form").scrollIntoView({ block: "nearest" });
}

/** The connection is back. What was not done still needs saying. */
export function reviseProblems() {
  for (const line of document.querySelectorAll('[role="alert"]')) {
    if (line.textContent === NO_CONNECTION)
      setText(line, "That was not done. The connection is back, so try again.");
  }
}

export function confirmed(question, consequence, verb) {
  setText(byId("confirmation-heading"), question);
  setText(byId("consequence"), consequence);
  setText(byId("confirm"), verb);
  return answered(byId("confirmation"));
}

/** Resolves with the name, or with null if the lecturer cancels. */
export async function askForName(heading, consequence, verb, name = "") {
  setText(byId("naming-heading"), heading);
  setText(byId("naming-consequence"), consequence);
  setText(byId("confirm-name"), verb);
  byId("name").value = name;
  const answer = answered(byId("naming"));
  byId("name").select();
  return (await answer) ? byId("name").value.trim() : null;
}

/** Have the browser ask before the page is left, whenever `atRisk()` is true. */
export function warnBeforeLeaving(atRisk) {
  addEventListener("beforeunload", (event) => atRisk() && event.preventDefault());
}

function answered(dialog) {
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue === "yes")));
}

byId("dismiss").onclick = () => showProblem("");
