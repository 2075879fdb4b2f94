// A course's routes, as a student or as its lecturer.

import { courseUrl, download, query, request } from "../shared/server.js";

export class Course {
  #authorised;

  /** With `withToken`, from token.js, requests carry a token. Without it they carry the link's code. */
  constructor(id, withToken = null) {
    this.id = id;
    this.#authorised = withToken;
  }

  url(path, fields = {}) {
    return courseUrl(this.id, path, { ...fields, code: this.#authorised ? null : query.get("code") });
  }

  get(path, fields) {
    return this.#json(this.url(path, fields), {});
  }

  /** A `body` that is a file goes as it is, and any other as JSON. */
  send(method, path, body) {
    if (body === undefined || body instanceof Blob) return this.#json(this.url(path), { method, body });
    const headers = { "Content-Type": "application/json" };
    return this.#json(this.url(path), { method, headers, body: JSON.stringify(body) });
  }

  /** Of one lecture or, with no `lecture`, of the whole course. */
  transcriptUrl(lecture, format, language) {
    const path = `${lecture ? lecturePath(lecture) : ""}/transcript.${format}`;
    return this.url(path, { paragraphs: lecture && format === "txt" ? 1 : null, language });
  }

  download(lecture, format, language, onProgress) {
    return this.#as((token) => download(this.transcriptUrl(lecture, format, language), token, onProgress));
  }

  async #json(url, options) {
    const response = await this.#as((token) => request(url, token, options));
    return response.status === 204 ? null : response.json();
  }

  #as(act) {
    return this.#authorised ? this.#authorised(act) : act(null);
  }
}

export const lecturePath = (id) => `/lectures/${encodeURIComponent(id)}`;
