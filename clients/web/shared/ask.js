// The questions a page may have to ask before it can start: which room, and what code or token.

import { element, field, onSubmit } from "./dom.js";
import { listRooms, query, remember } from "./server.js";

/** The room in the link, else the server's only room, else the one that the reader picks. */
export async function chooseRoom(onUnreachable) {
  if (query.get("room")) return query.get("room");
  const rooms = await listRooms(onUnreachable);
  if (rooms.length === 1) return rooms[0].room;
  const options = rooms.map(({ room, title }) => new Option(title || room, room));
  const room = await ask("Choose a room", "Room", element("select", {}, ...options));
  remember("room", room);
  return room;
}

/** A code that was refused stays in the field, since it is often wrong by one letter. */
export async function askForCode() {
  const [owner, hint] = query.get("course")
    ? ["course", "Your lecturer gives it out, with the course's link."]
    : ["room", "It is shown on the projector, with the QR code."];
  const problem = query.get("code")
    ? "That code is wrong, or has been replaced. Ask the lecturer for the current one."
    : "";
  const input = element("input", { autocapitalize: "characters", autocomplete: "off", spellcheck: false });
  input.value = query.get("code") ?? "";
  const code = await ask(`Enter the ${owner}'s code`, "Access code", input, { hint, problem });
  remember("code", code);
  return code;
}

/** Resolves with the value of `control`. There is no way on without it, so Escape does not dismiss. */
export function ask(heading, label, control, { hint = "", problem = "" } = {}) {
  Object.assign(control, { id: "answer", required: true });
  control.setAttribute("aria-invalid", Boolean(problem));
  control.setAttribute("aria-describedby", "wrong");
  const form = element(
    "form",
    { className: "stack" },
    element("h2", { id: "question" }, heading),
    element("p", { id: "why", className: "hint", hidden: !hint }, hint),
    field(label, control),
    element("p", { id: "wrong", className: "notice", "data-tone": "bad", hidden: !problem }, problem),
    element("button", { className: "primary" }, "Continue"),
  );
  const dialog = element("dialog", { "aria-labelledby": "question", "aria-describedby": "why" }, form);
  dialog.onclose = () => dialog.isConnected && dialog.showModal();
  document.body.append(dialog);
  dialog.showModal();
  control.select?.();
  return new Promise((resolve) => {
    onSubmit(form, () => {
      dialog.close();
      dialog.remove();
      resolve(control.value.trim());
    });
  });
}

export function inform(heading, text) {
  const form = element(
    "form",
    { className: "stack", method: "dialog" },
    element("h2", {}, heading),
    element("p", {}, text),
    element("button", { className: "primary" }, "Close"),
  );
  const dialog = element("dialog", { "aria-label": heading, onclose: () => dialog.remove() }, form);
  document.body.appendChild(dialog).showModal();
}
