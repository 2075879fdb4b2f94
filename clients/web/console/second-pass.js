// The Second pass card: how far behind the larger model is, and what it has had to skip.

import { byId, count, setText } from "../shared/dom.js";

const USUAL_LAG_S = 15;

export function setUpSecondPass(control) {
  control.on("console", ({ second_pass: pass }) => {
    byId("second-pass").hidden = !pass;
    if (!pass) return;
    const [summary, tone] = describe(pass);
    setText(byId("second-pass-state"), summary);
    byId("second-pass-state").dataset.tone = tone;
    const skipped = pass.skipped
      ? `It skipped ${count(pass.skipped, "caption")}, whose live text stands.`
      : "";
    setText(
      byId("second-pass-detail"),
      `${pass.model || "A larger model"} corrects the captions. ${skipped}`.trim(),
    );
  });
}

function describe({ state, behind }) {
  if (state === "loading") return ["Starting", "idle"];
  if (state === "failed") return ["Stopped", "bad"];
  return [behind ? `${behind} s behind` : "Up to date", behind > USUAL_LAG_S ? "wary" : "good"];
}
