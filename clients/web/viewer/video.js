// Captions painted into a video, for a browser that will float nothing else.

import { element } from "../shared/dom.js";
import { preference } from "../shared/preferences.js";

const SHARPNESS = 2; // the reader may stretch the window
const TEXT_PX = 28;
const NOTICE_PX = 20;
const MARGIN_PX = 12;
const LEADING = 1.3;
const BLOCKS = ".passage, .sentence, .original";

export async function floatVideo({ width, height }, onClose) {
  const canvas = element("canvas", { width: SHARPNESS * width, height: SHARPNESS * height });
  const pen = canvas.getContext("2d");
  pen.scale(SHARPNESS, SHARPNESS);
  const stream = canvas.captureStream();
  const video = element("video", { className: "unseen", muted: true, playsInline: true, srcObject: stream });
  video.setAttribute("aria-hidden", "true");
  const release = () => {
    video.remove();
    for (const track of stream.getTracks()) track.stop();
  };
  document.body.append(video);
  paint(pen, width, height, [], null); // it cannot play without a first frame
  try {
    await video.play();
    await video.requestPictureInPicture();
  } catch (error) {
    release();
    throw error;
  }
  // Stopped text would look like silence.
  video.onpause = () => video.isConnected && video.play().catch(() => {});
  video.addEventListener("leavepictureinpicture", () => {
    release();
    onClose();
  });
  return {
    close: () => document.exitPictureInPicture(),
    draw: (passages, notice) => paint(pen, width, height, passages, notice),
  };
}

function paint(pen, width, height, passages, notice) {
  const size = Math.min((TEXT_PX * preference("size")) / 100, height / 3);
  pen.fillStyle = getComputedStyle(document.body).backgroundColor;
  pen.fillRect(0, 0, width, height);
  pen.textBaseline = "middle";
  // A notice goes at the foot, because the browser shades the top of the window for its own title.
  const foot = notice && !notice.hidden ? height - 2 * NOTICE_PX : height;
  let bottom = foot - MARGIN_PX / 2;
  // A passage's translated sentences come before the words that it still has in the original.
  for (const block of passages
    .flatMap((passage) => [...passage.querySelectorAll(BLOCKS), passage])
    .reverse()) {
    if (bottom < 0) break;
    const { fontFamily, fontSize, direction } = getComputedStyle(block);
    const scaled =
      (size * parseFloat(fontSize)) / parseFloat(getComputedStyle(block.closest(".captions")).fontSize);
    Object.assign(pen, { font: `${scaled}px ${fontFamily}`, direction });
    for (const row of wrap(pen, runsOf(block), width - 2 * MARGIN_PX, block.lang).reverse()) {
      paintRow(pen, row, width, bottom - (scaled * LEADING) / 2);
      bottom -= scaled * LEADING;
    }
  }
  if (foot === height) return;
  const { color, backgroundColor, fontFamily } = getComputedStyle(notice);
  pen.fillStyle = backgroundColor;
  pen.fillRect(0, foot, width, height);
  Object.assign(pen, { font: `600 ${NOTICE_PX}px ${fontFamily}`, direction: "ltr", fillStyle: color });
  pen.fillText(notice.textContent, MARGIN_PX, foot + NOTICE_PX, width - 2 * MARGIN_PX);
}

/** The block's own text, in runs that each have the colour and the marks that they have on the page. */
function runsOf(block) {
  const walker = document.createTreeWalker(block, NodeFilter.SHOW_TEXT);
  const runs = [];
  while (walker.nextNode()) {
    const { data: text, parentNode } = walker.currentNode;
    const shown = parentNode.getClientRects().length && !parentNode.matches(".unnamed");
    if (!shown || parentNode.closest(BLOCKS) !== block || !(runs.length || text.trim())) continue;
    const { color, textDecorationStyle } = getComputedStyle(parentNode);
    runs.push({
      text,
      color,
      doubtful: textDecorationStyle === "wavy",
      changed: parentNode.matches(".changed"),
    });
  }
  return runs;
}

/** Break between words, by the language's own rules. Punctuation and spaces stay with the word before. */
function wrap(pen, runs, width, language) {
  const segmenter = new Intl.Segmenter(language || undefined, { granularity: "word" });
  const rows = runs.length ? [[]] : [];
  let used = 0;
  for (const run of runs) {
    for (const { segment, isWordLike } of segmenter.segment(run.text)) {
      const advance = pen.measureText(segment).width;
      if (isWordLike && used && used + advance > width) {
        rows.push([]);
        used = 0;
      }
      const row = rows.at(-1);
      if (row.at(-1)?.run !== run) row.push({ run, text: "", from: used });
      row.at(-1).text += segment;
      row.at(-1).to = used += advance;
    }
  }
  return rows;
}

function paintRow(pen, row, width, y) {
  const x = (offset) => (pen.direction === "rtl" ? width - MARGIN_PX - offset : MARGIN_PX + offset);
  for (const { run, text, from, to } of row) {
    pen.fillStyle = run.color;
    pen.fillText(text, x(from), y, width - MARGIN_PX - from);
    const { fontBoundingBoxAscent: ascent, fontBoundingBoxDescent: descent } = pen.measureText(text);
    const below = y + descent;
    pen.strokeStyle = run.color;
    if (run.changed)
      pen.strokeRect(Math.min(x(from), x(to)) - 2, y - ascent, to - from + 4, ascent + descent);
    for (let dot = from; run.doubtful && dot < to; dot += 8) pen.fillRect(x(dot), below - 3, 4, 2);
  }
}
