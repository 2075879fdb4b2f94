// This browser's microphone as the room's source: PCM over the audio socket.

import { Link, REPLACED } from "../shared/link.js";
import { roomUrl } from "../shared/server.js";

// Sound that has waited longer than this is better lost than captioned late.
const MOST_BACKLOG_S = 3;

const FAILURES = {
  NotAllowedError:
    "The microphone is blocked. Allow it in the address bar, and in the system's privacy settings.",
  NotFoundError: "This browser finds no microphone. Plug one in and try again.",
  NotReadableError: "The microphone could not be opened. Close any program that is using it and try again.",
  OverconstrainedError: "That microphone is no longer there. Try again, and choose another.",
};

/** Why this page cannot use a microphone at all, or "". */
export function obstacle() {
  if (!isSecureContext) {
    return (
      "Browsers allow a microphone only over HTTPS, and this page came over plain HTTP. Open the console " +
      "at localhost on the computer that runs captiond, or ask for captiond to be served over HTTPS."
    );
  }
  const capable = navigator.mediaDevices && "AudioWorkletNode" in window;
  return capable ? "" : "This browser cannot send sound. Update it, or use the room's microphone.";
}

export class Microphone {
  /** "off", "asking" (for permission), "connecting" or "sending". */
  state = "off";
  problem = "";
  devices = [];
  deviceId = "";
  /** With a name, it joins the room's microphones. With none, it takes their place. */
  speaker = "";
  #control;
  #onChange;
  #context = null;
  #stream = null;
  #link = null;

  constructor(control, onChange) {
    this.#control = control;
    this.#onChange = onChange;
    addEventListener("click", () => this.#resume());
  }

  async start(deviceId) {
    this.#release();
    this.#become("asking");
    const context = (this.#context = new AudioContext()); // made at once, while the click still counts
    const stopped = () => context !== this.#context;
    try {
      const stream = await navigator.mediaDevices.getUserMedia({ audio: constraints(deviceId) });
      if (stopped()) return stream.getTracks().forEach((track) => track.stop());
      this.#stream = stream;
      await context.audioWorklet.addModule(new URL("pcm-worklet.js", import.meta.url));
      const devices = await navigator.mediaDevices.enumerateDevices();
      if (stopped()) return;
      this.devices = devices.filter(({ kind }) => kind === "audioinput");
      this.#capture();
    } catch ({ name, message }) {
      if (!stopped()) this.stop(FAILURES[name] ?? `The microphone failed: ${message}`);
    }
  }

  stop(problem = "") {
    this.#release();
    this.#become("off", problem);
  }

  #capture() {
    const [track] = this.#stream.getAudioTracks();
    this.deviceId = track.getSettings().deviceId;
    track.onended = () => this.stop("The microphone was unplugged or withdrawn. Start it again.");
    const packer = new AudioWorkletNode(this.#context, "pcm");
    packer.port.onmessage = ({ data }) => this.#send(data);
    this.#context.createMediaStreamSource(this.#stream).connect(packer);
    packer.connect(this.#context.destination); // it is silent, but some browsers run only what leads here
    this.#context.onstatechange = () => this.#resume();
    this.#resume();
    this.#connect();
  }

  // Safari starts a context suspended, and stops it for a call or a locked screen. It may then want a tap.
  #resume() {
    if (this.#context && this.#context.state !== "running") this.#context.resume().catch(() => {});
  }

  #connect() {
    this.#link?.close();
    this.#become("connecting");
    const rate = this.#context.sampleRate;
    this.#link = new Link({
      url: () => roomUrl(this.#control.room, "/audio", { rate, speaker: this.speaker }),
      token: this.#control.token,
      quiet: true,
      onMessage: ({ type }) => type === "ready" && this.#become("sending"),
      onDown: () => this.#become("connecting"),
      onRefused: (code, reason) => this.stop(code === REPLACED ? "Another source has taken over." : reason),
    });
  }

  #send(packet) {
    if (this.state !== "sending") return;
    if (this.#link.backlogBytes > MOST_BACKLOG_S * this.#context.sampleRate * 2) this.#connect();
    else this.#link.send(packet);
  }

  #release() {
    this.#link?.close();
    this.#stream?.getTracks().forEach((track) => track.stop());
    this.#context?.close();
    this.#link = this.#stream = this.#context = null;
  }

  #become(state, problem = "") {
    this.state = state;
    this.problem = problem;
    this.#onChange();
  }
}

// The browser's clean-up is tuned for calls, and cuts into quiet speech.
function constraints(deviceId) {
  const untouched = { echoCancellation: false, noiseSuppression: false, autoGainControl: false };
  return deviceId ? { ...untouched, deviceId: { exact: deviceId } } : untouched;
}
