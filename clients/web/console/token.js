// The operator's token. It lasts as long as the tab, because a lectern's computer is shared.

import { ask } from "../shared/ask.js";
import { element } from "../shared/dom.js";

const KEY = "captiond.token";
const WELL_FORMED = /^[\w-]+$/; // anything else cannot even be offered in a handshake

/** Take the token out of the address bar, where a projector would show it to the class. */
export function heldToken() {
  const linked = new URLSearchParams(location.hash.slice(1)).get("token");
  if (linked !== null) history.replaceState(null, "", location.pathname + location.search);
  const token = linked ?? storage()?.getItem(KEY) ?? "";
  return WELL_FORMED.test(token) ? keep(token) : null;
}

export async function askForToken(refused) {
  const hint =
    "captiond prints the console's link when it starts, and keeps the token in the file operator-token.";
  const problem = refused ? "That token is wrong." : "";
  const input = element("input", { type: "password", autocomplete: "off" });
  const answer = await ask("Enter the operator's token", "Token", input, { hint, problem });
  const token = answer.split("#token=").pop(); // the whole link will do as well
  return WELL_FORMED.test(token) ? keep(token) : askForToken(true);
}

function keep(token) {
  storage()?.setItem(KEY, token);
  return token;
}

function storage() {
  try {
    return sessionStorage;
  } catch {
    return null; // site data is blocked
  }
}
