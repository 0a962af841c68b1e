// The parts that the views are made of. Text only ever enters the document as text nodes.
import { perform } from "./api.js";

/** `tag` may carry classes, as in "p.error". Children that are null, undefined, false or "" are left out. */
export function el(tag, properties, ...children) {
  const [name, ...classes] = tag.split(".");
  const element = Object.assign(document.createElement(name), properties);
  element.classList.add(...classes);
  element.append(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

export const muted = (text) => el("span.muted", {}, text);
export const code = (text) => el("code", {}, text);
export const number = (value) => Number(value).toLocaleString("en");
/** `tone` is good, warn, bad or plain. */
export const badge = (text, tone = "plain") => el(`span.badge.${tone}`, {}, text);
export const link = (section, id, ...text) => el("a", { href: `#/${section}/${encodeURIComponent(id)}` }, text);
export const button = (text, onclick, style = "plain") => el(`button.${style}`, { type: "button", onclick }, text);
export const deviceLink = (id, name) => id && link("devices", id, name ? el("bdi", {}, name) : code(id.slice(0, 12)));
export const twoLines = (first, second) => [el("div", {}, first), el("div.sub", {}, second)];

export function sentence(word) {
  return word.charAt(0).toUpperCase() + word.slice(1).replaceAll("_", " ");
}

/** In the browser's time zone. What is no time, as a device may send, is shown as it came. */
export function time(stamp) {
  const date = new Date(stamp);
  if (!stamp || Number.isNaN(date.getTime())) return stamp;
  const text = date.toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
  return el("time", { dateTime: stamp, title: stamp }, text);
}

export function ago(stamp) {
  const seconds = (Date.now() - new Date(stamp)) / 1000;
  const [unit, size] = [["day", 86400], ["hour", 3600], ["minute", 60]].find((each) => seconds >= each[1]) ?? [];
  const text = unit ? new Intl.RelativeTimeFormat("en").format(-Math.floor(seconds / size), unit) : "just now";
  return el("time", { dateTime: stamp, title: stamp }, text);
}

export function heading(title, about, ...actions) {
  const words = el("div", {}, el("h1", { tabIndex: -1 }, title), el("p.sub", {}, about));
  return el("div.heading", {}, words, el("div.actions", {}, actions));
}

export const panel = (title, ...content) => el("section.card", {}, el("h2", {}, title), content);

/** Those without a value are left out. */
export function facts(pairs) {
  const given = Object.entries(pairs).filter(([, value]) => value || value === 0);
  return el("dl", {}, given.map(([name, value]) => [el("dt", {}, name), el("dd", {}, value)]));
}

/** `columns` has a function from an item to its cell under each heading. */
export function table(columns, items) {
  const headings = Object.keys(columns).map((name) => el("th", { scope: "col" }, name));
  const body = el("tbody", {}, items.map((item) => row(columns, item)));
  return el("div.scroll", {}, el("table", {}, el("thead", {}, el("tr", {}, headings)), body));
}

export function row(columns, item) {
  return el("tr", {}, Object.values(columns).map((cell) => el("td", {}, cell(item) ?? muted("–"))));
}

export function field(label, name, properties = {}) {
  return el("label", {}, label, el("input", { name, autocomplete: "off", ...properties }));
}

/** `choices` has the text for each value. */
export function choice(label, name, choices, chosen) {
  const options = Object.entries(choices).map(([value, text]) => new Option(text, value, false, value === chosen));
  return el("label", {}, label, el("select", { name }, options));
}

let toastTimer;
export function toast(text) {
  const element = document.querySelector("#toast");
  element.textContent = text;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => element.replaceChildren(), 8000);
}

export function dialog(title, ...content) {
  const element = el("dialog.card", { onclose: () => element.remove() }, el("h2", {}, title), content);
  element.ariaLabel = title;
  document.body.append(element);
  element.showModal();
  return element;
}

/**
 * Asks, performs `command` with `subject` and the fields that are filled in, and shows the view afresh.
 * With `onlyChanges` it sends the fields that were changed, also to nothing. `fixed` has members that are always sent.
 * Where one command will not do, `send` is given the fields instead.
 */
export function ask({ title, text, fields, verb, danger, command, subject, fixed, onlyChanges, send, done }) {
  const error = el("p.error", { role: "alert" });
  const confirm = el(danger ? "button.danger" : "button.primary", {}, verb);
  const buttons = el("div.actions", {}, button("Cancel", () => box.close()), confirm);
  const form = el("form", { onsubmit }, el("p", {}, text), fields, error, buttons);
  const box = dialog(title, form);
  const before = new FormData(form);

  async function onsubmit(event) {
    event.preventDefault();
    confirm.disabled = true;
    try {
      const isSent = ([name, value]) => (onlyChanges ? value !== before.get(name) : value.trim());
      const filled = Object.fromEntries([...new FormData(form)].filter(isSent));
      const result = await (send ? send(filled) : perform(command, { subject, ...fixed, ...filled }));
      box.close();
      dispatchEvent(new Event("refresh"));
      if (typeof done === "function") done(result);
      else toast(done);
    } catch (failure) {
      error.textContent = failure.message;
      confirm.disabled = false;
    }
  }
}
