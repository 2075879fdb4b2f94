// The Students card: the link, its QR code and the access code.

import { confirmed } from "../shared/dialogs.js";
import { byId, setText, whenChanged } from "../shared/dom.js";
import { codeChannel, courseUrl, invitation, pageUrl, roomUrl } from "../shared/server.js";

/** Takes the `link`, and the `room` or the `course` that it leads to. */
export const showInvitation = whenChanged(({ link, room, course }) => {
  const { address, code: spaced, advice } = invitation(link);
  const code = spaced.replaceAll(" ", "");
  const url = (path, fields) => (course ? courseUrl(course, path, fields) : roomUrl(room, path, fields));
  setText(byId("code"), spaced);
  Object.assign(byId("link"), { href: link, textContent: address });
  Object.assign(byId("advice"), { hidden: !advice, textContent: advice });
  Object.assign(byId("qr"), { hidden: false, src: url("/qr.svg", { code }) });
  byId("join").href = pageUrl("join", { room, course, code });
  const joinPages = codeChannel(url());
  joinPages.postMessage(code);
  joinPages.close();
});

export function confirmRenewal() {
  const consequence =
    "Everyone reading now is cut off until they have the new code, and old links stop working.";
  return confirmed("Renew the access code?", consequence, "Renew code");
}

export function setUpStudents(control) {
  control.on("console", ({ link, code }) => {
    showInvitation({ link, room: control.room });
    byId("renew").hidden = !code || control.asLecturer;
  });
  byId("renew").onclick = async () => (await confirmRenewal()) && control.command("renew-code");
}
