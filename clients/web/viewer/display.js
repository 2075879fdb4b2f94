// The Display panel: size, theme, typeface, spacing and modes.

import { canKeepAwake } from "../shared/awake.js";
import { byId, setText } from "../shared/dom.js";
import { prefer, preference, SIZES } from "../shared/preferences.js";
import { pageUrl, query } from "../shared/server.js";
import { addPanel } from "./panels.js";

export function offerDisplayChoices(follower) {
  function choose(name, value) {
    follower.keepingPlace(() => prefer(name, value));
    follower.reflow();
    showChoices();
  }

  addPanel("display", { onOpen: showChoices });
  byId("display").onchange = ({ target }) => {
    choose(target.name, target.type === "checkbox" ? target.checked : target.value);
  };
  byId("larger").onclick = () =>
    choose("size", SIZES.find((size) => size > preference("size")) ?? SIZES.at(-1));
  byId("smaller").onclick = () =>
    choose("size", SIZES.findLast((size) => size < preference("size")) ?? SIZES[0]);
  byId("announce").onclick = () => choose("announce", preference("announce") !== "true");
  byId("may-sleep").hidden = canKeepAwake;
  showChoices();
}

function showChoices() {
  for (const input of byId("display").querySelectorAll("input")) {
    input.checked = preference(input.name) === (input.type === "checkbox" ? "true" : input.value);
  }
  setText(byId("size"), `${preference("size")}%`);
  byId("announce").setAttribute("aria-pressed", preference("announce"));
  setText(byId("announce-state"), preference("announce") === "true" ? "On" : "Off");
  byId("overlay-link").href = pageUrl("./", {
    room: query.get("room"),
    course: query.get("course"),
    code: query.get("code"),
    language: preference("language"),
    mode: "overlay",
  });
}
