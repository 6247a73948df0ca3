// What several screens are made of.

import { NOBODY, query, redraw, use } from "./data.js";
import { h } from "./dom.js";
import { icon } from "./icons.js";
import { moment, t, when } from "./words.js";

const LISTED = 50;
const TONES = {
  done: "good", active: "good", awake: "good",
  failed: "bad", rejected: "bad", failure: "bad", untrusted: "bad",
  asking: "warn", paused: "warn", faded: "warn", approval: "warn", question: "warn", hop_limit: "warn", fruitless: "warn",
  open: "busy",
};

export const session = {};
export const toast = { text: "" };
const working = new Set();
const unfolded = new Set();

export const link = (path, values = {}) => `#/${path}${query(values)}`;
export const badge = (word) => h("span.badge", { class: TONES[word] }, t(word).replace("_", " "));
export const time = (at) => h("time", { datetime: at, title: moment(at) }, when(at));
export const title = (anima) => anima.display_name ?? anima.name;

export function avatar(name, shown = name) {
  const hue = [...name].reduce((sum, letter) => (sum * 37 + letter.codePointAt(0)) % 360, 11);
  return h("span.avatar", { style: { "--hue": hue }, "aria-hidden": true }, [...shown][0]?.toUpperCase());
}

export function empty(picture, heading, ...advice) {
  return h("div.empty", icon(picture), h("h2", heading), h("p", ...advice));
}

/** Shows a resource once it has come, and until then that it is on its way, or why it is not. */
export function loaded(resource, show) {
  if (resource.data) return [show(resource.data)];
  if (!resource.error) return h("div.loading", { role: "status", "aria-label": t("Loading") }, h("i"), h("i"), h("i"));
  const retry = h("button", { onclick: resource.retry }, t("Try again"));
  return h("div.empty.fault", { role: "alert" }, icon("fault"), h("h2", t("This could not be loaded")), h("p", resource.error.message), retry);
}

export function more(resource, label = t("Show more")) {
  return Boolean(resource.data?.next) && h("button.more", { onclick: resource.more }, label);
}

export function say(text, fault = false) {
  clearTimeout(toast.timer);
  Object.assign(toast, { text, fault, timer: setTimeout(() => redraw((toast.text = "")), fault ? 10_000 : 4000) });
  redraw();
}

/** Runs a change once at a time, and says how it went. `work` returns what to say. */
export async function attempt(key, work) {
  if (working.has(key)) return;
  redraw(working.add(key));
  try {
    say((await work()) ?? "");
  } catch (error) {
    say(error.message, true);
  }
  redraw(working.delete(key));
}

export function action(selector, key, label, work, props = {}) {
  // By the second click of a double click, the work may be done and another button may be in its place.
  const onclick = ({ detail }) => detail > 1 || attempt(key, work);
  return !session.read_only && h(selector, { type: "button", onclick, "aria-busy": working.has(key), ...props }, label);
}

/** `work` gets the fields, and the value of the button that was pressed as `verb`. A failure keeps what was typed. */
export function form(selector, key, work, ...children) {
  const onsubmit = (event) => {
    event.preventDefault();
    const fields = { ...Object.fromEntries(new FormData(event.target)), verb: event.submitter?.value };
    attempt(key, async () => {
      const said = await work(fields);
      event.target.reset();
      unfolded.delete(key);
      return said;
    });
  };
  return !session.read_only && h(selector, { key, onsubmit, "aria-busy": working.has(key) }, ...children);
}

export const isOpen = (key) => unfolded.has(key);

export function opener(selector, key, ...label) {
  const onclick = () => redraw(unfolded.delete(key) || unfolded.add(key));
  return h(selector, { type: "button", onclick, "aria-expanded": isOpen(key) }, ...label);
}

export function writing(label, props = {}) {
  const mounted = (node) => node.focus();
  return h("textarea", { name: "text", rows: 2, required: true, placeholder: label, "aria-label": label, mounted, ...props });
}

export function choice(label, options, chosen, choose) {
  const listed = options.map(([value, text]) => h("option", { key: value, value, selected: value === (chosen ?? "") }, text));
  return h("select", { key: `${label} ${chosen}`, "aria-label": label, onchange: (event) => choose(event.target.value) }, listed);
}

/** A search box whose text is in the address. */
export function searchBox(label, text, address) {
  const oninput = ({ target, isComposing }) => {
    clearTimeout(target.timer);
    if (!isComposing) target.timer = setTimeout(() => target.isConnected && location.replace(address(target.value.trim())), 200);
  };
  const mounted = (node) => node.addEventListener("compositionend", () => node.oninput({ target: node }));
  return h("input.search", { type: "search", value: text, placeholder: label, "aria-label": label, oninput, mounted });
}

let typed = "";

/** A menu of the Animas, or where they are many a box that suggests names. */
export function animaPicker(chosen, choose) {
  const { data } = use(`animas?limit=${LISTED}`, "_org");
  if (!data?.next) {
    const options = (data?.items ?? []).map((anima) => [anima.name, title(anima)]);
    return choice(t("Anima"), options.some(([name]) => name === chosen) ? options : [[chosen, chosen], ...options], chosen, choose);
  }
  const found = use(`animas${query({ query: typed, limit: LISTED })}`, NOBODY).data?.items ?? [];
  const oninput = ({ target }) => redraw((typed = target.value));
  const onchange = ({ target }) => target.value.trim() && choose(encodeURIComponent(target.value.trim()));
  return [
    h("input.picker", { key: chosen, list: "animas", value: chosen, "aria-label": t("Anima"), oninput, onchange }),
    h("datalist", { id: "animas" }, found.map((anima) => h("option", { value: anima.name }, anima.role))),
  ];
}

/** The Anima in the address, or else the one last looked at, or else the first. */
export function withAnima(named, show) {
  const wanted = named ?? sessionStorage.anima;
  return loaded(use(`animas${query({ query: wanted, limit: 1 })}`, "_org"), ({ items: [first] }) => {
    if (first && (!wanted || first.name === wanted)) return show(first, (sessionStorage.anima = first.name));
    if (named) return show({ name: named }); // it may be retired, and still have its memory
    if (wanted) return redraw(delete sessionStorage.anima);
    return empty("organisation", t("Nobody works here yet"), t("Add an Anima to the organisation file, and apply it."));
  });
}

export function header(heading, ...tools) {
  return h("header.bar", h("h1", heading), h("div.tools", ...tools));
}
