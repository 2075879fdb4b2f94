// The Students card: the link, its QR code and the access code.

import { byId, setText, whenChanged } from "../shared/dom.js";
import { codeChannel, invitation, pageUrl, roomUrl } from "../shared/server.js";
import { confirmed } from "./dialogs.js";

export function setUpStudents(control) {
  const { room } = control;
  const joinPages = codeChannel(room);
  const show = whenChanged(([link, roomCode]) => {
    const { address, code, advice } = invitation(link);
    setText(byId("code"), code);
    Object.assign(byId("link"), { href: link, textContent: address });
    Object.assign(byId("advice"), { hidden: !advice, textContent: advice });
    Object.assign(byId("qr"), { hidden: false, src: roomUrl(room, "/qr.svg", { code: roomCode }) });
    byId("join").href = pageUrl("join", { room, code: roomCode });
    byId("renew").hidden = !code;
    joinPages.postMessage(roomCode);
  });
  control.on("console", ({ link, code }) => show([link, code]));

  byId("renew").onclick = async () => {
    const consequence =
      "Everyone reading now is cut off until they have the new code, and old links stop working.";
    if (await confirmed("Renew the access code?", consequence, "Renew code"))
      await control.command("renew-code");
  };
}
