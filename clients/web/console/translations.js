// A choice between the original and the translations on offer, for a meeting or a download.

import { whenChanged } from "../shared/dom.js";
import { languageName } from "../shared/language.js";

/** Fill `select` from the feed's languages. Its field is hidden while there are none. */
export function offerTranslations(select, feed) {
  const list = whenChanged((codes) => {
    const chosen = codes.includes(select.value) ? select.value : "";
    const options = codes.map(
      (code) => new Option(`${languageName(code, "en")} (machine translation)`, code),
    );
    select.replaceChildren(new Option("As spoken", ""), ...options);
    select.value = chosen;
    select.closest(".field").hidden = !codes.length;
  });
  feed.on("languages", ({ offered }) => list(offered));
}
