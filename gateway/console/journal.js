// What each sleep did, as a diff.

import { post, use } from "./data.js";
import { h } from "./dom.js";
import { action, animaPicker, badge, empty, header, isOpen, link, loaded, more, opener, title, withAnima } from "./parts.js";
import { compact, count, moment, t } from "./words.js";

const LINES = 12;
const SIGNS = { added: "+", removed: "−", changed: "~", noted: "" };

export function journal([named]) {
  return withAnima(named, (anima) => {
    const { name } = anima;
    const journals = use(`animas/${name}/journals?limit=7`, name);
    const sleep = (kind, said, undoes) => async () => {
      const { error } = await post(`animas/${name}/sleep`, { kind, undoes });
      if (error) throw new Error(error);
      return said;
    };
    const list = ({ items }) => {
      if (!items.length) return empty("journal", t("{name} has not slept yet", { name: title(anima) }), t("At night it turns the day's episodes into knowledge, and lets go of what it does not use."));
      const undo = ({ id }) => action("button", `sleep ${name}`, t("Undo"), sleep("undo", t("The sleep was taken back."), id));
      const last = use(`animas/${name}/journals?limit=1&undoable=true`, name).data?.items[0];
      return [items.map((each) => page(name, each, each.id === last?.id && undo(each))), more(journals)];
    };
    return [
      header(
        t("Journal"),
        animaPicker(name, (name) => (location.hash = link(`journal/${name}`))),
        action("button.primary", `sleep ${name}`, t("Sleep now"), sleep("night", t("{name} has slept.", { name }))),
      ),
      h("div.scroll", h("div.column", loaded(journals, list))),
    ];
  });
}

function page(anima, journal, undo) {
  const sections = [
    [t("Consolidated"), journal.consolidated],
    [t("Pruned"), journal.pruned],
    [t("Integrated"), journal.integrated],
    [t("Regulated"), journal.regulated],
    [t("Open loops"), journal.open_loops],
    [t("Might serve everyone: open one to share it"), journal.shareable],
    [t("Spared"), journal.spared],
  ].filter(([, lines]) => lines.length);
  const section = ([heading, lines], index) => {
    const key = `journal ${journal.id} ${index}`;
    return [
      h("h3", `${heading} · ${count(lines.length)}`),
      h("div.diff", (isOpen(key) ? lines : lines.slice(0, LINES)).map((line) => change(anima, line))),
      lines.length > LINES && opener("button.more", key, isOpen(key) ? t("Show fewer") : t("Show more")),
    ];
  };
  const { kind, slept_on, usage, outcome, undone, notes, error } = journal;
  return h(
    "article.card.night",
    { key: journal.id, class: undone && "undone" },
    h(
      "div.facts",
      h("h2", moment(journal.at)),
      badge(kind),
      outcome !== "done" && badge(outcome),
      undone && badge("undone"),
      slept_on > 0 && h("span", t("episodes: {n}", { n: count(slept_on) })),
      usage.total_tokens > 0 && h("span", t("{n} tokens", { n: compact(usage.total_tokens) })),
      h("div.tools", undo),
    ),
    error && h("p.trouble", error),
    sections.map(section),
    !sections.length && !error && h("small", kind === "undo" ? t("The sleep was taken back.") : t("Nothing changed.")),
    notes.map((note) => h("small", note)),
  );
}

function change(anima, { id, action, text, state }) {
  const [, what, why] = action.match(/^(\w+) \((.+)\)$/) ?? [];
  const gone = state === "forgotten" || state === "superseded";
  const how = !id || what === "kept" || what === "proposed" ? "noted" : !state ? "added" : gone ? "removed" : "changed";
  return h(id ? "a" : "div", { class: how, href: id && link(`memory/${anima}/${id}`) }, h("b", SIGNS[how]), h("span.text", text), h("small", why ? `${t(what)} (${t(why)})` : t(action)));
}
