// The newest captions in a small window that stays above the slides.
//
// Document Picture-in-Picture needs HTTPS or localhost. Elsewhere the text is painted into a video, which
// may float on any page. A browser that offers neither gets an ordinary window.

import { inform } from "../shared/ask.js";
import { byId, element, setText } from "../shared/dom.js";

const SIZE = { width: 640, height: 200 };
const PASSAGES = 12; // more than the window can show
const STYLES = ["shared/base", "shared/captions", "viewer/page", "viewer/translation", "viewer/floating"];

export function offerFloatingWindow(feed, captions) {
  const button = byId("float");
  let floating = null;

  // Not by animation frames, which stop while this page is behind the slides.
  const draw = () => queueMicrotask(() => floating?.draw(captions.newest(PASSAGES), notice()));
  const notice = () => byId(byId("notice").hidden && feed.translation ? "translation-notice" : "notice");

  function show(opened) {
    floating = opened;
    button.setAttribute("aria-pressed", Boolean(opened));
    draw();
  }

  button.onclick = async () => {
    if (floating) return floating.close();
    for (const open of [inDocument, inVideo, inPopup]) {
      // Each fails where the browser lacks it or the page may not use it, as in a frame.
      const opened = await open(() => show(null)).catch(() => null);
      if (opened) return show(opened);
    }
    inform("No floating window", "This browser blocked it. Allow pop-ups for this page, and try again.");
  };
  captions.on("change", draw);
  for (const change of ["status", "refused", "languages"]) feed.on(change, draw);
  addEventListener("preferences", draw);
  addEventListener("pagehide", () => floating?.close());
}

async function inDocument(onClose) {
  return furnish(await documentPictureInPicture.requestWindow(SIZE), onClose);
}

async function inVideo(onClose) {
  if (!document.pictureInPictureEnabled) return null;
  const { floatVideo } = await import("./video.js");
  return floatVideo(SIZE, onClose);
}

async function inPopup(onClose) {
  return furnish(open("", "", `popup,width=${SIZE.width},height=${SIZE.height}`), onClose);
}

function furnish(view, onClose) {
  const { documentElement: root, head, body } = view.document;
  const text = element("main", { className: "captions" });
  const status = element("p", { className: "notice" });
  const url = (name) => new URL(`../${name}.css`, import.meta.url);
  head.append(...STYLES.map((name) => element("link", { rel: "stylesheet", href: url(name) })));
  body.append(status, text);
  view.document.title = "Live captions";
  view.addEventListener("pagehide", onClose);
  return {
    close: () => view.close(),
    draw(passages, notice) {
      const { lang, dataset, style } = document.documentElement;
      root.lang = lang;
      Object.assign(root.dataset, dataset);
      root.style.cssText = style.cssText;
      text.replaceChildren(...passages.map((passage) => passage.cloneNode(true)));
      setText(status, notice.textContent);
      status.hidden = notice.hidden;
      status.dataset.tone = notice.dataset.tone;
    },
  };
}
