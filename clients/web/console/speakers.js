// The Speakers card, on the console and after class: naming a voice, or merging two by giving them one name.

import { confirmed } from "../shared/dialogs.js";
import { byId, element, keyedList, onSubmit } from "../shared/dom.js";

const LONGEST_NAME = 60;

export function setUpSpeakers(control) {
  const rename = (speaker, name) => control.command("name-speaker", { speaker, name }, "speakers-problem");
  const show = speakersCard(rename, "That cannot be undone.");
  control.on("console", ({ speakers = [] }) => show(speakers));
}

/** `rename(speaker, name)` resolves with whether it was done. Returns a function that shows the names. */
export function speakersCard(rename, aboutUndoing) {
  let names = [];
  const list = keyedList(
    byId("speakers"),
    (name) => name,
    () => item(save),
  );

  async function save(speaker, name) {
    if (!name || name === speaker) return;
    const consequence = `All that “${speaker}” has said is put under “${name}”. ${aboutUndoing}`;
    if (names.includes(name) && !(await confirmed("Merge these two speakers?", consequence, "Merge"))) return;
    if (await rename(speaker, name)) byId("speakers-heading").focus(); // its row is replaced
  }

  return (speakers) => {
    names = speakers;
    list(names);
    byId("speakers-card").hidden = !names.length;
    if (names.join("\n") === [...byId("speaker-names").options].map(({ value }) => value).join("\n")) return;
    byId("speaker-names").replaceChildren(...names.map((name) => new Option(name, name)));
  };
}

function item(save) {
  let speaker;
  const input = element("input", {
    maxLength: LONGEST_NAME,
    autocomplete: "off",
    dir: "auto",
    required: true,
  });
  input.setAttribute("list", "speaker-names");
  input.onfocus = () => input.select();
  const button = element("button", {}, "Rename");
  const form = element("form", { className: "row" }, input, button);
  onSubmit(form, () => save(speaker, input.value.trim().replace(/\s+/g, " ")));
  return {
    node: form,
    show(name) {
      if (name === speaker) return; // or each change in the room would undo the typing
      input.value = speaker = name;
      input.setAttribute("aria-label", `Name of ${name}`);
      button.setAttribute("aria-label", `Rename ${name}`);
    },
  };
}
