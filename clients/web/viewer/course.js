// The reader's page on a course's link: its class in whichever room, its lectures, or one of them to read.

import { Course } from "../course/api.js";
import { Library } from "../course/library.js";
import { startReading, StoredFeed } from "../course/stored.js";
import { byId, element, setText } from "../shared/dom.js";
import { Feed } from "../shared/feed.js";
import { courseUrl, inFragment, pageUrl, query, remember } from "../shared/server.js";
import { addPanel, closePanels } from "./panels.js";

export async function openCourse(id, overlay) {
  if (inFragment("token")) {
    location.replace(`after-class${location.search}${location.hash}`);
    await new Promise(() => {}); // this page is going away
  }
  await Promise.all(["../course/library.css", "course.css"].map(loadStyles));
  const course = new Course(id);
  const past = query.get("lecture");
  const url = (path, fields) => courseUrl(id, path, { ...fields, room: query.get("room") });
  const feed = past ? new StoredFeed(course, past) : new Feed(url, { whole: !overlay });
  return {
    kind: "course",
    name: id,
    feed,
    transcriptUrl: (lecture, format, language) =>
      lecture && course.transcriptUrl(lecture.id, format, language),
    setUp(captions, follower) {
      if (overlay) return;
      const lectureLink = (fields, summary) => linkTo(summary?.ended === false ? {} : fields);
      const library = new Library(course, lectureLink, () => feed.translation);
      byId("past").append(library.node);
      byId("show-past").hidden = false;
      addPanel("past", { onOpen: () => library.refresh() });
      if (past) return showPastLecture(feed, captions, follower);
      showLibraryBetweenClasses(feed, captions, library);
      offerRooms(course, feed);
    },
  };
}

function linkTo(fields) {
  return pageUrl("course", {
    course: query.get("course"),
    ...fields,
    code: query.get("code"),
    language: query.get("language"),
  });
}

function showPastLecture(feed, captions, follower) {
  const back = element("a", { className: "button" }, "Back to the course");
  byId("past").prepend(back);
  document.body.classList.add("stored");
  document.querySelector(".tools").prepend(byId("show-past"));
  feed.on("loaded", () =>
    setText(document.querySelector(".waiting"), "Nothing was captioned in this lecture."),
  );
  for (const change of ["status", "refused"]) feed.on(change, () => (back.href = linkTo({})));
  startReading(feed, captions, follower);
}

/** With no class and no text to read, the lectures have the page. A class takes it back with no click. */
function showLibraryBetweenClasses(feed, captions, library) {
  const home = byId("course-home");
  feed.on("status", ({ state }) => {
    if (state === "disconnected") return;
    const idle = state === "between-classes" && !captions.all().length;
    if (idle) library.refresh();
    if (idle === !home.hidden) return;
    const focused = home.contains(document.activeElement);
    closePanels();
    (idle ? home : byId("past")).append(library.node);
    home.hidden = !idle;
    document.body.classList.toggle("idle", idle);
    if (focused) byId("scroller").focus();
  });
  // A lecture may have been released since the student last looked.
  document.addEventListener("visibilitychange", () => document.hidden || home.hidden || library.refresh());
}

/** A course may meet in two rooms at once, as lab groups do. Only the student knows which is theirs. */
function offerRooms(course, feed) {
  const choice = element("select", { id: "room" });
  const row = element("label", { className: "row rooms", hidden: true }, "Your room", choice);
  document.querySelector(".tools").after(row);
  choice.onchange = () => {
    remember("room", choice.value);
    feed.connect({ code: query.get("code") });
  };
  feed.on("hello", async ({ room }) => {
    const about = room ? await course.get("").catch(() => null) : null;
    const rooms = about?.live_rooms ?? [];
    choice.replaceChildren(...rooms.map((one) => new Option(one.title || one.room, one.room)));
    choice.value = room;
    row.hidden = rooms.length < 2;
  });
}

function loadStyles(name) {
  const link = element("link", { rel: "stylesheet", href: new URL(name, import.meta.url) });
  return new Promise((resolve) => (document.head.appendChild(link).onload = link.onerror = resolve));
}
