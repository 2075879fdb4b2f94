// The join page: a room's or a course's link, code and QR code, for the projector.

import { askForCode, chooseRoom } from "../shared/ask.js";
import { byId, setText } from "../shared/dom.js";
import {
  codeChannel,
  courseUrl,
  get,
  invitation,
  listRooms,
  query,
  remember,
  roomUrl,
} from "../shared/server.js";

const REFRESH_MS = 5000; // the code may be renewed while this is on the wall

const unreachable = () => setText(byId("problem"), "There is no connection. Trying again.");
const course = query.get("course");
const onlyRoom = !course && (await listRooms(unreachable)).length === 1;
const room = course ? null : await chooseRoom(unreachable);
const url = (path, fields) => (course ? courseUrl(course, path, fields) : roomUrl(room, path, fields));

function show({ title, link, live, lecture = live?.lecture }) {
  const { address, code, advice } = invitation(link, { onlyRoom });
  setText(byId("title"), title || room);
  setText(byId("lecture-name"), lecture && !lecture.ended ? lecture.name : "");
  setText(byId("link"), address);
  setText(byId("code"), code);
  setText(byId("problem"), advice);
  for (const part of document.querySelectorAll(".coded")) part.hidden = !code;
  if (byId("link").getAttribute("href") !== link || !byId("qr").naturalWidth) {
    byId("qr").src = url("/qr.svg", { code });
  }
  byId("link").href = link;
  byId("ways").hidden = byId("qr").hidden = false;
}

async function refresh() {
  try {
    show(await (await get(url("", { code: query.get("code") }))).json());
  } catch ({ status, message }) {
    if (status === 401) {
      byId("ways").hidden = byId("qr").hidden = true;
      await askForCode();
      return refresh();
    }
    setText(byId("problem"), message);
  }
  setTimeout(refresh, REFRESH_MS);
}

codeChannel(url()).onmessage = ({ data: code }) => {
  if (!code || code === query.get("code")) return;
  remember("code", code);
  location.reload(); // this also takes away the question, if it is already up
};
refresh();
