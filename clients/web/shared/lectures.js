// How lectures and timetabled classes are named on every page.

import { clock, dateAndTime, timeOfDay } from "./dom.js";

export const nameOf = (lecture) => lecture.name || "Unnamed lecture";

export const describeLecture = ({ started, seconds }) => `${dateAndTime(started)} · ${clock(seconds)}`;

/** A room's `class`, as the console and the overview get it. */
export function describeClass({ title, ends, next_title: next, next_starts: starts }) {
  const now = [title, ends && `until ${timeOfDay(ends)}`].filter(Boolean).join(", ");
  return [now, starts && `Next: ${next}, ${timeOfDay(starts)}`].filter(Boolean).join(" · ");
}
