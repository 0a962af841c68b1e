// Signs in, and shows the view that the address names: #/SECTION?QUERY or #/SECTION/ID.
import { activity } from "./activity.js";
import { me, session, signIn, signOut } from "./api.js";
import { approval, payments, receipts } from "./approvals.js";
import { device, devices } from "./devices.js";
import { el, heading, toast } from "./dom.js";
import { passkeys } from "./passkeys.js";
import { joinCodes, people } from "./people.js";
import { sites } from "./sites.js";
import { takings } from "./takings.js";

const LISTS = new Map(
  Object.entries({ devices, approvals: payments, takings, receipts, sites, people, "join-codes": joinCodes, activity, passkeys }),
);
const DETAILS = new Map(Object.entries({ devices: device, approvals: approval }));

const form = document.querySelector("#sign-in");
const error = form.querySelector(".error");
const shell = document.querySelector("#shell");
const main = document.querySelector("main");
let newest;

async function show() {
  if (shell.hidden) return;
  const mine = (newest = Symbol());
  const [path, query] = location.hash.split("?");
  const [, named, id] = path.split("/");
  const section = me.lacksPasskey ? "passkeys" : LISTS.has(named) ? named : "devices";
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash === `#/${section}` ? "page" : null;
    link.hidden = me.lacksPasskey && !link.ariaCurrent;
  }
  let content;
  try {
    content = await (id && DETAILS.has(section)
      ? DETAILS.get(section)(decodeURIComponent(id))
      : LISTS.get(section)(Object.fromEntries(new URLSearchParams(query))));
  } catch (failure) {
    content = [heading("This cannot be shown"), el("p.notice", { role: "alert" }, failure.message)];
  }
  if (mine !== newest) return;
  main.replaceChildren(el("div.view", {}, content));
  const title = main.querySelector("h1");
  document.title = `${title.textContent} · thumblatch`;
  title.focus();
}

function closeDialogs() {
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
}

function enter() {
  document.querySelector("#who").textContent = me.name;
  form.reset();
  form.hidden = true;
  shell.hidden = false;
  show();
}

/** Nothing of the fleet stays in the document. */
function leave(why) {
  newest = null;
  closeDialogs();
  main.replaceChildren();
  toast("");
  document.title = "Sign in · thumblatch";
  shell.hidden = true;
  form.hidden = false;
  error.textContent = why;
  form.elements.name.focus();
}

form.onsubmit = async (event) => {
  event.preventDefault();
  error.textContent = "";
  try {
    await signIn(Object.fromEntries(new FormData(form)));
    enter();
  } catch (failure) {
    form.elements.password.value = "";
    error.textContent = failure.message;
  }
};

document.querySelector("#sign-out").onclick = () =>
  signOut().then(
    () => leave(""),
    (failure) => shell.hidden || toast(failure.message),
  );
session.addEventListener("ended", () => shell.hidden || leave("The session has ended. Sign in again."));
addEventListener("refresh", show);
addEventListener("hashchange", () => {
  closeDialogs();
  show();
});
// A click on the section that is open shows it afresh.
document.querySelector("nav").addEventListener("click", ({ target }) => target.hash === location.hash && show());

if (isSecureContext) {
  signIn().then(enter, (failure) => leave(failure.status === 401 ? "" : failure.message));
} else {
  leave("This page needs HTTPS, or the password would cross the network readably.");
  for (const control of form.elements) control.disabled = true;
}
