// The Glossary card.

import { byId, count, onSubmit, setText } from "../shared/dom.js";
import { showProblem, warnBeforeLeaving } from "../shared/dialogs.js";

const MOST_NAMED = 10;

export function setUpGlossary(control) {
  const show = glossaryCard((fields) => control.request("set-glossary", fields));
  control.on("console", ({ glossary }) => show(glossary));
}

/**
 * Returns the function that shows the server's glossary. `save({text, version})` must see that it is called
 * with the new one, and then resolve with {ok, error, result}.
 */
export function glossaryCard(save) {
  const editor = byId("glossary");
  const say = (text) => setText(byId("glossary-state"), text);
  let saved = null; // the text that the draft began from, and its version
  let sent = null;
  const edited = () => editor.value !== (saved?.text ?? "");

  function takeUp(text) {
    if (text === sent) return;
    const drafting = edited();
    const { selectionStart, selectionEnd } = editor;
    editor.value = drafting ? merged(editor.value, saved?.text ?? "", text) : text;
    editor.setSelectionRange(selectionStart, selectionEnd);
    if (drafting) say("The glossary has changed, and the change is now in your draft. Not saved yet");
    else if (saved) say("Changed since it was last saved here");
  }

  function show(glossary) {
    const text = glossary.text.replace(/\r\n?/g, "\n"); // as a textarea would have it
    if (text !== saved?.text) takeUp(text);
    saved = { text, version: glossary.version };
    const problem = glossary.problem || describeUnspellable(glossary.unspellable);
    setText(byId("glossary-size"), problem ? "Needs attention" : count(glossary.terms, "term"));
    byId("glossary-size").dataset.tone = problem ? "bad" : "";
    setText(byId("glossary-problem"), problem);
    setText(byId("glossary-notice"), glossary.notice);
  }

  editor.oninput = () => say(edited() ? "Not saved yet" : "");
  onSubmit(byId("glossary-form"), async () => {
    if (sent !== null) return;
    sent = editor.value;
    const { ok, error, result } = await save({ text: sent, version: saved?.version });
    sent = null;
    showProblem(ok ? "" : error, "glossary-refusal");
    if (ok && !edited()) say(result.copy ? `Saved. The old text is kept as ${result.copy}.` : "Saved");
  });
  warnBeforeLeaving(edited);
  return show;
}

/** Make in `draft` the change from `before` to `after`. A glossary is a set of lines, so that is enough. */
function merged(draft, before, after) {
  const [drafted, had, has] = [draft, before, after].map((text) => text.trimEnd().split("\n"));
  const [inDraft, inBefore, inAfter] = [drafted, had, has].map((lines) => new Set(lines));
  const kept = drafted.filter((line) => !line || inAfter.has(line) || !inBefore.has(line));
  const added = has.filter((line) => line && !inBefore.has(line) && !inDraft.has(line));
  return `${[...kept, ...added].join("\n").trimStart()}\n`;
}

function describeUnspellable(terms) {
  if (!terms.length) return "";
  const more = terms.length > MOST_NAMED ? ` and ${terms.length - MOST_NAMED} more` : "";
  return `The model cannot spell ${terms.slice(0, MOST_NAMED).join(", ")}${more}. Say how each one sounds.`;
}
