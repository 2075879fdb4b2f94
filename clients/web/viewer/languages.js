// The Language panel, and the line that says that the text is a machine's translation.

import { byId, element, whenChanged } from "../shared/dom.js";
import { languageName, writing } from "../shared/language.js";
import { prefer, preference } from "../shared/preferences.js";
import { query, remember } from "../shared/server.js";
import { addPanel } from "./panels.js";

const NOTICE = "Machine translation";
// The reader may not read English.
const NOTICES = {
  ar: "ترجمة آلية",
  cs: "Strojový překlad",
  da: "Maskinoversættelse",
  de: "Maschinelle Übersetzung",
  es: "Traducción automática",
  fa: "ترجمه ماشینی",
  fi: "Konekäännös",
  fr: "Traduction automatique",
  he: "תרגום מכונה",
  hi: "मशीनी अनुवाद",
  id: "Terjemahan mesin",
  it: "Traduzione automatica",
  ja: "機械翻訳",
  ko: "기계 번역",
  nl: "Automatische vertaling",
  pl: "Tłumaczenie maszynowe",
  pt: "Tradução automática",
  ro: "Traducere automată",
  ru: "Машинный перевод",
  sv: "Maskinöversättning",
  tr: "Makine çevirisi",
  uk: "Машинний переклад",
  vi: "Bản dịch máy",
  zh: "机器翻译",
};

export function offerLanguages(feed, follower) {
  let offered = null;
  const list = whenChanged(([codes, original]) => {
    const choices = codes.map((code) => choice(code, inItself(code)));
    byId("languages").replaceChildren(
      choice("", ...(original ? [inItself(original), " (original)"] : ["Original"])),
      ...choices,
    );
  });
  const explain = whenChanged((parts) => showNotice(...parts));

  function show() {
    if (!offered) return;
    list([offered.filter((code) => code !== feed.language), feed.language]);
    const chosen = feed.translation === feed.language ? null : feed.translation;
    for (const input of byId("languages").querySelectorAll("input"))
      input.checked = input.value === (chosen ?? "");
    byId("choose-language").hidden = !offered.length;
    byId("original").checked = preference("original") === "true";
    byId("original").parentNode.hidden = !chosen;
    const { documentElement: root } = document;
    if (root.hasAttribute("data-translating") !== Boolean(chosen)) {
      change(() => root.toggleAttribute("data-translating", Boolean(chosen)));
    }
    // A choice that this browser remembers from another room is not worth a remark.
    const asked = query.get("language")?.toLowerCase().split("-")[0];
    const lacking = !feed.translation && feed.language && asked && asked !== feed.language.split("-")[0];
    explain([chosen, lacking && asked, offered]);
  }

  function change(action) {
    follower.keepingPlace(action);
    follower.reflow();
  }

  addPanel("language");
  byId("languages").onchange = ({ target: { value } }) => {
    prefer("language", value);
    if (query.has("language")) remember("language", value); // or a reload would undo the choice
    feed.translateInto(value);
  };
  byId("original").onchange = ({ target }) => change(() => prefer("original", target.checked));
  feed.on("language", show);
  feed.on("languages", (languages) => {
    ({ offered } = languages);
    show();
  });
  feed.translateInto(preference("language"));
}

const inItself = (language) => element("span", writing(language), languageName(language));

function choice(value, ...name) {
  const input = element("input", { type: "radio", name: "language", value });
  return element("label", {}, input, element("span", {}, ...name));
}

function showNotice(chosen, lacking, offered) {
  const notice = byId("translation-notice");
  const own = NOTICES[chosen?.split("-")[0]];
  if (chosen) {
    notice.replaceChildren(...(own ? [element("span", writing(chosen), own), " · "] : []), NOTICE);
  } else {
    const others = offered.length
      ? ` It has ${offered.map((code) => languageName(code, "en")).join(", ")}.`
      : "";
    notice.textContent = lacking
      ? `This room has no translation into ${languageName(lacking, "en")}.${others}`
      : "";
  }
  byId("translated").dataset.notice = notice.textContent;
}
