// Questions and failures. The browser's own confirm() would halt the page, and its microphone with it.

import { byId, element, field, setText, whenChanged } from "./dom.js";

export const NO_CONNECTION = "That was not done: there is no connection to captiond.";

/** Say what went wrong, or with "" nothing. `place` is the id of a form's own line for that. */
export function showProblem(text, place = "problem") {
  setText(byId(place), text);
  if (place === "problem") byId("dismiss").hidden = !text;
  else if (text) byId(place).closest("form").scrollIntoView({ block: "nearest" });
}

/** What is wrong for the time being, above the rest of the page. */
export const showWarnings = whenChanged((warnings) => {
  const notices = warnings.map((text) => element("p", { className: "notice", "data-tone": "wary" }, text));
  byId("warnings").replaceChildren(...notices);
  byId("warnings").parentNode.classList.toggle("warned", warnings.length > 0);
});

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

/** Resolves with the name, or with null if the lecturer cancels. `more` are further fields. */
export async function askForName(heading, consequence, verb, name = "", ...more) {
  byId("naming-more").replaceChildren(...more);
  byId("naming-more").hidden = !more.length;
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

function question(id, describedBy, [yes, cancel], ...fields) {
  const form = element(
    "form",
    { method: "dialog", className: "stack" },
    element("h2", { id: `${id}-heading` }),
    element("p", { id: describedBy }),
    ...fields,
    element(
      "div",
      { className: "row" },
      element("button", { className: "primary", value: "yes", ...yes }),
      element("button", { value: "", ...cancel }, "Cancel"),
    ),
  );
  return element("dialog", { id, "aria-labelledby": `${id}-heading`, "aria-describedby": describedBy }, form);
}

document
  .querySelector("main")
  .append(
    element(
      "div",
      { id: "trouble", className: "trouble", "data-tone": "bad" },
      element("p", { id: "problem", role: "alert" }),
      element("button", { id: "dismiss", hidden: true, onclick: () => showProblem("") }, "Dismiss"),
    ),
    question(
      "naming",
      "naming-consequence",
      [{ id: "confirm-name" }],
      field(
        "Name of the lecture",
        element("input", { id: "name", maxLength: 200, autocomplete: "off", dir: "auto" }),
      ),
      element("div", { id: "naming-more" }),
    ),
    question("confirmation", "consequence", [{ id: "confirm" }, { autofocus: true }]),
  );
