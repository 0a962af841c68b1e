// The administrator's own passkeys.
import { get, me, perform, signIn } from "./api.js";
import { makePasskey } from "./authenticator.js";
import { ask, button, el, field, heading, panel, table, time } from "./dom.js";

function addPasskey() {
  ask({
    title: "Add a passkey",
    text: "From now on, every sign-in asks for one of your passkeys after your password.",
    fields: field("A name for it", "name", { required: true, placeholder: "Such as: office laptop" }),
    verb: "Add",
    async send({ name }) {
      const credential = await makePasskey(await perform("passkey begin", {}), me.name);
      await perform("passkey add", { name, credential });
      await signIn();
    },
    done: "The passkey is added.",
  });
}

function removePasskey({ id, name }) {
  ask({
    title: `Remove ${name}?`,
    text: "It no longer signs you in, and your other sessions end. Without any passkey, your password alone will do.",
    verb: "Remove passkey",
    danger: true,
    send: () => perform("passkey remove", { subject: id }),
    done: "The passkey is removed.",
  });
}

export async function passkeys() {
  const { items } = await get("passkeys");
  const columns = {
    Name: (passkey) => el("strong", {}, passkey.name),
    "Works at": (passkey) => passkey.origin,
    Added: (passkey) => time(passkey.added),
    "Last used": (passkey) => time(passkey.used),
    "": (passkey) => el("div.actions", {}, button("Remove", () => removePasskey(passkey))),
  };
  return [
    heading("Passkeys", "With a passkey, your password alone no longer signs you in.", button("Add a passkey", addPasskey, "primary")),
    me.lacksPasskey && el("p.notice", {}, "You are required to have a passkey. Add one to go on."),
    panel("Your passkeys", items.length > 0 ? table(columns, items) : el("p.sub", {}, "You have none yet.")),
  ];
}
