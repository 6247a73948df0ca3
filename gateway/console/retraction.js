// What retracting a person, a tool, a memory or an import would withdraw, and the buttons that do and undo it.

import { NOBODY, post, query, refresh, use } from "./data.js";
import { h } from "./dom.js";
import { action, choice, empty, header, link, loaded, time } from "./parts.js";
import { count, t } from "./words.js";

const SHOWN = 200;

export function retraction(_, { what = "person", name, since }) {
  const address = (changes) => link("retraction", { what, name, since, ...changes });
  const from = Date.parse(since);
  const chosen = { [what]: name, since: from ? new Date(from).toISOString() : undefined };
  const change = (path, body, said) => async () => {
    await post(path, body);
    refresh((resource) => resource.path.startsWith("retraction"));
    return said;
  };
  const onsubmit = (event) => {
    event.preventDefault();
    location.hash = address(Object.fromEntries(new FormData(event.target)));
  };
  const kinds = [["person", t("A person")], ["tool", t("A tool")], ["source", t("A memory or an import")]];
  const label = what === "source" ? t("Id") : t("Name");
  const show = ({ memories, results, reinstated }) => {
    if (!memories.length) return empty("memory", t("Nothing from there is in use"), t("Try another name, or an earlier time."));
    return [
      h("div.facts", h("span", t("Nothing has changed yet.")), h("div.tools", action("button.danger", "retraction", t("Withdraw all this"), change("retraction", chosen, t("Withdrawn."))))),
      section(t("Would be withdrawn"), memories, memoryRow),
      section(t("Would be back in use"), reinstated, memoryRow),
      section(t("Results that rested on it"), results, ({ anima, id, to, at, text }) => row(`tasks/${anima}/${id}`, text, `${anima} → ${to.join(", ")}`, at)),
    ];
  };
  return [
    header(t("Retract"), action("button", "retraction", t("Undo the last retraction"), change("retraction/undo", {}, t("The retraction was taken back.")))),
    h(
      "form.inline.sheet",
      { key: what, onsubmit },
      choice(t("Source"), kinds, what, (what) => (location.hash = address({ what, name: null }))),
      h("input", { name: "name", value: name, required: true, placeholder: label, "aria-label": label }),
      h("input", { name: "since", type: "datetime-local", value: since, title: t("Since"), "aria-label": t("Since") }),
      h("button.primary", t("Show what would go")),
    ),
    h(
      "div.scroll",
      h("div.column", name ? loaded(use(`retraction${query(chosen)}`, NOBODY), show) : empty("memory", t("Choose a source"), t("You will see all that came from it, in every Anima, before anything changes."))),
    ),
  ];
}

const row = (path, text, who, at) => h("a.row", { key: path, href: link(path) }, h("p.gist", text.slice(0, 400)), h("div.facts", h("span", who), time(at)));
const memoryRow = ({ anima, id, kind, from, at, text }) => row(`memory/${anima}/${id}`, text, `${anima} · ${t(kind)} · ${from}`, at);

function section(heading, items, draw) {
  const left = items.length - SHOWN;
  return items.length > 0 && [h("h3", `${heading} · ${count(items.length)}`), h("div.card", items.slice(0, SHOWN).map(draw)), left > 0 && h("small", t("{n} more are left out.", { n: count(left) }))];
}
