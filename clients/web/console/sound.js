// The Sound card: the level, and where the sound comes from.

import { byId, element, setText, whenChanged } from "../shared/dom.js";
import { warnBeforeLeaving } from "../shared/dialogs.js";
import { Microphone, obstacle } from "./microphone.js";

const FLOOR_DB = -60;
const HINTS = {
  quiet: ["Too quiet: move closer", "wary"],
  clipping: ["Too loud: turn it down", "bad"],
};
const INPUTS = new Map([
  ["mic", "Default microphone"],
  ["remote", "None: wait for a browser or program"],
  ["-", "Standard input"],
]);

export function setUpSound(control) {
  control.on("meter", showLevel);
  control.on("down", () => showLevel({ level: FLOOR_DB, hint: "" }));
  control.on("console", ({ microphones = [] }) => showMicrophones(microphones));
  offerDevices(control);
  offerBrowserMicrophone(control);
}

function showLevel({ level, hint }) {
  const [advice, tone] = HINTS[hint] ?? ["", "good"];
  const shown = Math.min(Math.max(level, FLOOR_DB), 0);
  byId("level").style.setProperty("--level", 1 - shown / FLOOR_DB);
  byId("level").setAttribute("aria-valuenow", Math.round(shown));
  byId("level").dataset.tone = byId("level-hint").dataset.tone = tone;
  setText(byId("level-hint"), advice);
}

const showMicrophones = whenChanged((microphones) => {
  const items = microphones.map(({ speaker, remote, problem }) => {
    const name = element("bdi", {}, speaker ?? "The room's microphone");
    const state = element(
      "span",
      { className: "state", "data-tone": problem ? "bad" : "good" },
      problem ? "Lost" : "On",
    );
    const row = element(
      "div",
      { className: "row" },
      element("p", { className: "grow" }, name, remote ? " (remote)" : ""),
      state,
    );
    return element("li", {}, row, element("p", { className: "hint" }, problem));
  });
  byId("microphones").replaceChildren(...items);
  byId("microphones").hidden = !items.length;
});

function offerDevices(control) {
  let devices = null;
  const list = whenChanged((inputs) => {
    byId("input").replaceChildren(...inputs.map((input) => new Option(INPUTS.get(input) ?? input, input)));
  });
  function show() {
    if (!control.state) return;
    const { input, configured_input: configured } = control.state;
    list([...new Set(["mic", ...(devices ?? []), "remote", configured, input])]);
    byId("input").value = input;
  }
  async function look() {
    devices ??= [];
    devices = (await control.request("list-devices")).result ?? devices;
    show();
  }

  control.on("console", () => {
    byId("input").disabled = control.asLecturer; // the room's own microphone is the operator's
    if (!devices && !control.asLecturer) look();
    show();
  });
  byId("input").onfocus = look; // one may have been plugged in since
  byId("input").onchange = async () =>
    (await control.command("set-input", { input: byId("input").value })) || show();
}

function offerBrowserMicrophone(control) {
  const microphone = new Microphone(control, show);
  let naming = false;
  const list = whenChanged((devices) => {
    byId("browser-input").replaceChildren(
      ...devices.map(({ label, deviceId }) => new Option(label, deviceId)),
    );
  });

  function show() {
    const { state, problem } = microphone;
    const progress = {
      off: control.state?.sender ? "Another browser or program is sending the sound." : "",
      asking: "Allow the microphone if the browser asks.",
      connecting: "Connecting the microphone…",
      sending: microphone.speaker
        ? `This browser is captioned as “${microphone.speaker}”. Keep this tab open.`
        : "Captions come from this browser. Keep this tab open.",
    };
    setText(byId("microphone"), state === "off" ? "Use this browser's microphone" : "Stop this microphone");
    setText(byId("microphone-state"), progress[state]);
    setText(byId("microphone-problem"), problem);
    byId("browser-source").hidden = state === "off" || !microphone.devices.length;
    byId("room-source").hidden = !byId("browser-source").hidden;
    naming ||= control.state?.microphones?.length > 0;
    byId("microphone-naming").hidden = !naming || state !== "off";
    byId("name-microphone").hidden = naming || state !== "off";
    list(microphone.devices);
    byId("browser-input").value = microphone.deviceId;
  }

  function start() {
    microphone.speaker = byId("microphone-name").value.trim().replace(/\s+/g, " ");
    microphone.start();
  }

  if (obstacle()) {
    byId("name-microphone").hidden = true;
    byId("microphone").disabled = true;
    setText(byId("microphone-state"), obstacle());
    return;
  }
  control.on("console", show);
  warnBeforeLeaving(() => microphone.state !== "off");
  byId("microphone").onclick = () => (microphone.state === "off" ? start() : microphone.stop());
  byId("name-microphone").onclick = () => {
    naming = true;
    show();
    byId("microphone-name").focus();
  };
  byId("microphone-name").onkeydown = ({ key, isComposing }) => {
    if (key !== "Enter" || isComposing) return;
    start();
    requestAnimationFrame(() => byId("microphone").focus()); // any sooner, and the same Enter would press it
  };
  byId("browser-input").onchange = () => microphone.start(byId("browser-input").value);
}
