// "I can't follow the captions": one tap, which the console shows without saying whose it was.

import { byId, setText } from "../shared/dom.js";

const REST_MS = 60_000; // the server counts no more often
const FAILURE_MS = 4000;

export function offerFeedback(feed) {
  const [button, label] = [byId("cannot-follow"), byId("cannot-follow-label")];
  const offer = [...label.childNodes];
  feed.on("hello", ({ feedback }) => (button.hidden = !feedback));

  // Not `disabled`, which would drop a keyboard's focus.
  button.onclick = () => {
    if (button.getAttribute("aria-disabled") === "true") return;
    const sent = feed.send({ type: "cannot-follow" });
    button.setAttribute("aria-disabled", "true");
    button.dataset.tone = sent ? "good" : "bad";
    label.replaceChildren(sent ? "Lecturer told" : "Not sent");
    setText(
      byId("reply"),
      sent ? "The lecturer has been told, without your name." : "There is no connection.",
    );
    setTimeout(
      () => {
        button.removeAttribute("aria-disabled");
        label.replaceChildren(...offer);
        setText(byId("reply"), "");
      },
      sent ? REST_MS : FAILURE_MS,
    );
  };
}
