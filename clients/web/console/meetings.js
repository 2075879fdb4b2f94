// The Meetings card: every place that captions are sent to, and whether they arrive.

import { byId, element, onSubmit, setText, whenChanged } from "../shared/dom.js";

// Worst first: the closed card shows the worst of them.
const STATES = {
  failed: ["Failed", "bad"],
  retrying: ["Retrying", "wary"],
  connecting: ["Waiting", "idle"],
  ok: ["Sending", "good"],
};

export function setUpMeetings(control) {
  async function remove(id) {
    if (await control.command("remove-meeting", { output: id })) byId("meeting-url").focus();
  }

  const show = whenChanged((outputs) => {
    const focused = document.activeElement.dataset.output;
    byId("outputs").replaceChildren(...outputs.map((output) => item(output, remove)));
    if (focused)
      byId("outputs")
        .querySelector(`[data-output="${CSS.escape(focused)}"]`)
        ?.focus();
    const worst = Object.keys(STATES).find((state) => outputs.some((output) => output.state === state));
    const [summary, tone] = STATES[worst] ?? ["Zoom, Teams, YouTube", ""];
    setText(byId("outputs-state"), summary);
    byId("outputs-state").dataset.tone = tone;
  });
  control.on("console", ({ outputs }) => show(outputs));

  onSubmit(byId("meeting-form"), async () => {
    const fields = {
      url: byId("meeting-url").value.trim(),
      service: byId("meeting-service").value || undefined,
      language: byId("meeting-language").value || undefined,
    };
    if (await control.command("add-meeting", fields, "meeting-problem")) byId("meeting-form").reset();
  });
}

function item({ id, label, state, detail, removable }, remove) {
  const [word, tone] = STATES[state] ?? [state, "wary"];
  const row = element(
    "div",
    { className: "row" },
    element("h3", { className: "grow" }, label),
    element("span", { className: "state", "data-tone": tone }, word),
  );
  if (removable) {
    const properties = { "aria-label": `Remove ${label}`, "data-output": id, onclick: () => remove(id) };
    row.append(element("button", properties, "Remove"));
  }
  return element("li", {}, row, element("p", { className: "hint" }, detail));
}
