// The operator's or a lecturer's token. It lasts as long as the tab, because a lectern's computer is shared.

import { ask } from "./ask.js";
import { element } from "./dom.js";
import { inFragment, query } from "./server.js";

const KEY = "captiond.token";
const WELL_FORMED = /^[\w-]+$/; // anything else cannot even be offered in a handshake
const FOR_THE_OPERATOR = [
  "Enter the operator's token",
  "captiond keeps it in the file operator-token, in its data folder.",
];
const FOR_A_LECTURER = [
  "Enter the lecturer's token",
  "It is the end of your course's link. Whoever runs captiond can give it to you again.",
];

let current = null;
let asking = null;
let renewal = null;

/** Take the token out of the address bar, where a projector would show it to the class. */
export function heldToken() {
  const linked = inFragment("token");
  if (linked !== null) history.replaceState(null, "", location.pathname + location.search);
  const token = linked ?? storage()?.getItem(KEY) ?? "";
  return WELL_FORMED.test(token) ? keepToken(token) : null;
}

export async function askForToken(refused) {
  const [heading, hint] = query.get("course") ? FOR_A_LECTURER : FOR_THE_OPERATOR;
  const problem = refused ? "That token is wrong." : "";
  const input = element("input", { type: "password", autocomplete: "off" });
  const answer = await ask(heading, "Token", input, { hint, problem });
  const token = answer.split("#token=").pop(); // the whole link will do as well
  return WELL_FORMED.test(token) ? keepToken(token) : askForToken(true);
}

/** Resolves with what `act(token)` does, asking for another token for as long as the server refuses it. */
export async function withToken(act) {
  for (;;) {
    const token = current;
    try {
      return await act(token);
    } catch (error) {
      if (![401, 403].includes(error.status)) throw error;
      await renewal?.catch(() => {}); // whoever began it gets the failure
      if (token === current) await (asking ??= askForToken(Boolean(token)).finally(() => (asking = null)));
    }
  }
}

/** Like `withToken`, for an `act` that renews it. What is refused meanwhile waits for the new token. */
export const renewingToken = (act) => withToken((token) => (renewal = act(token)));

export function keepToken(token) {
  current = token;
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
