// Asks the browser to make a passkey or to sign with one, and puts the answer into the backend's JSON.

const ES256 = -7;

const decode = (text) => Uint8Array.from(atob(text.replaceAll("-", "+").replaceAll("_", "/")), (one) => one.charCodeAt(0));
const encode = (buffer) => btoa(String.fromCharCode(...new Uint8Array(buffer)));
const descriptors = (ids) => ids.map((id) => ({ type: "public-key", id: decode(id) }));

const CAUSES = {
  NotAllowedError: "No passkey was given. A passkey works only at the address at which it was added.",
  InvalidStateError: "You have a passkey on this authenticator already.",
  SecurityError: "A passkey needs this page under a host name, such as localhost, and not under an IP address.",
};

/** `members` are those of the authenticator's response that the backend reads. */
async function answer(asking, members) {
  const { rawId, type, response } = await asking.catch((error) => {
    throw new Error(CAUSES[error.name] ?? error.message);
  });
  const given = ["clientDataJSON", ...members].filter((name) => response[name]);
  const id = encode(rawId);
  return { id, rawId: id, type, response: Object.fromEntries(given.map((name) => [name, encode(response[name])])) };
}

export function makePasskey({ challenge, userHandle, credentials }, name) {
  const publicKey = {
    challenge: decode(challenge),
    rp: { name: "thumblatch" },
    user: { id: decode(userHandle), name, displayName: name },
    pubKeyCredParams: [{ type: "public-key", alg: ES256 }],
    excludeCredentials: descriptors(credentials),
    authenticatorSelection: { residentKey: "preferred" },
    attestation: "none",
  };
  return answer(navigator.credentials.create({ publicKey }), ["attestationObject"]);
}

export function showPasskey({ challenge, credentials }) {
  const publicKey = { challenge: decode(challenge), allowCredentials: descriptors(credentials) };
  return answer(navigator.credentials.get({ publicKey }), ["authenticatorData", "signature", "userHandle"]);
}
