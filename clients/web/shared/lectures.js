// How lectures and timetabled classes are named on every page.

import { clock, dateAndTime, timeOfDay } from "./dom.js";

export const nameOf = (lecture) => lecture.name || "Unnamed lecture";

export const describeLecture = ({ started, seconds }) => `${dateAndTime(started)} · ${clock(seconds)}`;

/** A room's `class`, as the console and the overview get it, to go under the name of its `lecture`. */
export function describeClass({ title, ends, next_title: next, next_starts: starts }, lecture) {
  const parts = [title !== lecture?.name && title, ends && `Until ${timeOfDay(ends)}`];
  return [...parts, starts && `Next: ${next}, ${timeOfDay(starts)}`].filter(Boolean).join(" · ");
}
