// Transcripts that the page writes itself. Each takes a list of {lecture, final, note}, where `note` is
// undefined unless the line is marked.

import { clock } from "../shared/dom.js";

const SHORTEST_CUE_S = 1;
// SubRip has no escapes, so what a player would obey is interrupted with an invisible word joiner.
const SUBRIP_MARKUP = /<(?=[A-Za-z/]|[^>]*>)|\{(?=\\|[A-Za-z]:)|\\(?=[Nnh])|--(?=>)/g;

export const WRITERS = {
  txt: (entries) => underHeadings(entries, plainLine),
  marks: (entries) => underHeadings(entries, plainLine, true),
  json(entries) {
    const finals = entries.map(({ final, note }) =>
      note === undefined ? final : { ...final, marked: true, note },
    );
    return `${JSON.stringify({ version: 1, finals })}\n`;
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
    const blocks = cues(entries, ".").map(({ times, text }) => `${times}\n${escaped(text)}\n\n`);
    return `WEBVTT${language ? `\nLanguage: ${language}` : ""}\n\n${blocks.join("")}`;
  },
};

function underHeadings(entries, write, always = false) {
  const headed = always || entries.some(({ lecture }) => lecture.id !== entries[0].lecture.id);
  const parts = entries.map((entry, index) => {
    const { id, name, started } = entry.lecture;
    if (!headed || id === entries[index - 1]?.lecture.id) return write(entry);
    return `${index ? "\n" : ""}${name || "Lecture"}, ${new Date(started).toLocaleString()}\n\n${write(entry)}`;
  });
  return parts.join("");
}

function plainLine({ final: { text, start }, note }) {
  if (note === undefined) return `${text}\n`;
  return `★ [${clock(start)}] ${text || "[withdrawn]"}\n${note && `    My note: ${note}\n`}`;
}

function cues(entries, separator) {
  const time = (seconds) => new Date(1000 * seconds).toISOString().slice(11, 23).replace(".", separator);
  return entries
    .filter(({ final }) => final.text)
    .map(({ final: { text, start, end } }) => ({
      times: `${time(start)} --> ${time(Math.max(end, start + SHORTEST_CUE_S))}`,
      text,
    }));
}
