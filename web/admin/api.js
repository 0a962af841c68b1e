// The calls to the backend.
import { showPasskey } from "./authenticator.js";

/** A failed call. `status` is 0 where no answer came. */
export class Failure extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/** Sends "ended" when the backend no longer knows the session. */
export const session = new EventTarget();
/** Who is signed in, as the backend describes their session. */
export let me = { csrfToken: "none" };

async function call(method, path, body) {
  let response;
  let reply;
  try {
    response = await fetch(`/admin/api/${path}`, {
      method,
      headers: { "X-CSRF-Token": me.csrfToken, "Content-Type": "application/json" },
      body: JSON.stringify(body),
    });
    reply = await response.json();
  } catch {
    const doubt = method === "GET" ? "" : " This may or may not have taken effect.";
    throw new Failure(`The backend did not answer.${doubt}`, 0);
  }
  if (reply.code === "TOKEN_INVALID") session.dispatchEvent(new Event("ended"));
  if (!response.ok) throw new Failure(reply.message, response.status);
  return reply.data;
}

export function get(path, query = {}) {
  return call("GET", `${path}?${new URLSearchParams(query).toString().replaceAll("+", "%20")}`);
}

/** Does what the command of that name does, such as "device revoke". */
export function perform(command, values) {
  return call("POST", command.replace(" ", "/"), values);
}

/** Signs in, or without credentials finds the session that is open. */
export async function signIn(credentials) {
  const data = await call(credentials ? "POST" : "GET", "session", credentials);
  const answer = data.passkey && { name: credentials.name, credential: await showPasskey(data.passkey) };
  me = answer ? await call("POST", "session/passkey", answer) : data;
}

export function signOut() {
  return call("DELETE", "session");
}
