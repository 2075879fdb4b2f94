// Transcripts that the page writes itself. Each takes a list of {lecture, final, name, note, covers}. `name` is
// undefined unless the speaker changes, `note` unless the line is marked, and `covers` unless it is translated.

import { clock } from "../shared/dom.js";
import { plainLabel } from "../shared/speakers.js";

const SHORTEST_CUE_S = 1;
const TRANSLATED = "This is a machine translation of automatic captions, and may contain errors.";
// SubRip has no escapes, so what a player would obey is interrupted with an invisible word joiner.
const SUBRIP_MARKUP = /<(?=[A-Za-z/]|[^>]*>)|\{(?=\\|[A-Za-z]:)|\\(?=[Nnh])|--(?=>)/g;

export const WRITERS = {
  txt: (entries) => (notice(entries) ? `${TRANSLATED}\n\n` : "") + underHeadings(entries, plainLine),
  marks: (entries) => underHeadings(entries, plainLine, true),
  json(entries) {
    const finals = entries.map(({ final, note }) =>
      note === undefined ? final : { ...final, marked: true, note },
    );
    return `${JSON.stringify({ version: 1, notice: notice(entries), finals })}\n`;
  },
  srt: (entries) =>
    cues(entries, ",")
      .map(
        ({ times, text }, index) => `${index + 1}\n${times}\n${text.replace(SUBRIP_MARKUP, "$&\u2060")}\n\n`,
      )
      .join(""),
  vtt(entries) {
    const language = entries.find(({ final }) => final.kind === "speech")?.final.language;
    const escaped = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
    const voice = (speaker) => (speaker ? `<v ${escaped(speaker)}>` : "");
    const blocks = cues(entries, ".").map(
      ({ times, text, speaker }) => `${times}\n${voice(speaker)}${escaped(text)}\n\n`,
    );
    if (notice(entries)) blocks.unshift(`NOTE ${TRANSLATED}\n\n`);
    return `WEBVTT${language ? `\nLanguage: ${language}` : ""}\n\n${blocks.join("")}`;
  },
};

const notice = (entries) => (entries.some(({ covers }) => covers) ? TRANSLATED : undefined);

function underHeadings(entries, write, always = false) {
  const headed = always || entries.some(({ lecture }) => lecture.id !== entries[0].lecture.id);
  const parts = entries.map((entry, index) => {
    const { id, name, started } = entry.lecture;
    if (!headed || id === entries[index - 1]?.lecture.id) return write(entry);
    return `${index ? "\n" : ""}${name || "Lecture"}, ${new Date(started).toLocaleString()}\n\n${write(entry)}`;
  });
  return parts.join("");
}

function plainLine({ final: { text, start, speaker }, name, note }) {
  if (note === undefined) return `${plainLabel(name)}${text}\n`;
  return `★ [${clock(start)}] ${plainLabel(speaker ?? name)}${text || "[withdrawn]"}\n${note && `    My note: ${note}\n`}`;
}

function cues(entries, separator) {
  const time = (seconds) => new Date(1000 * seconds).toISOString().slice(11, 23).replace(".", separator);
  return entries
    .filter(({ final }) => final.text)
    .sort((a, b) => a.final.start - b.final.start) // microphones finish their captions in any order
    .map(({ final: { text, start, end, speaker }, name }) => ({
      times: `${time(start)} --> ${time(Math.max(end, start + SHORTEST_CUE_S))}`,
      text: plainLabel(name) + text,
      speaker,
    }));
}
