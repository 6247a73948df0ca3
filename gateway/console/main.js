// The frame around every screen, and the choice of screen by the address: #/memory/sakura/abc?q=tea

import { approvals, waiting } from "./approvals.js";
import { chat } from "./chat.js";
import { connection, onChange, redraw, stayLive, use } from "./data.js";
import { draw, h } from "./dom.js";
import { icon } from "./icons.js";
import { journal } from "./journal.js";
import { memory } from "./memory.js";
import { organisation } from "./organisation.js";
import { badge, link, loaded, session, toast } from "./parts.js";
import { retraction } from "./retraction.js";
import { tasks } from "./tasks.js";
import { why } from "./why.js";
import { count, locale, t } from "./words.js";

const SCREENS = { organisation, chat, tasks, approvals, memory, journal };
const PERSONAL = ["chat", "memory"];
const root = document.documentElement;

function frame() {
  const [path, search] = location.hash.slice(2).split("?");
  const [named, ...parts] = path.split("/").filter((part) => /^[\w%-]+$/.test(part));
  const offered = session.bound ? [...PERSONAL, ...(session.trusted ? ["approvals"] : [])] : Object.keys(SCREENS);
  const current = [...offered, "why", "retraction"].includes(named) ? named : offered[0]; // those two have no tab: other screens lead to them
  const labels = {
    organisation: t("Organisation"), chat: t("Chat"), tasks: t("Tasks"),
    approvals: t("Approvals"), memory: t("Memory"), journal: t("Journal"), why: t("Why?"), retraction: t("Retract"),
  };
  const asking = session.trusted ? (waiting().data?.items.length ?? 0) : 0;
  document.title = `${asking ? `(${asking}) ` : ""}${labels[current]} · ${session.organisation}`;
  const tab = (name) =>
    h(
      "a",
      { href: link(name), "aria-current": name === current ? "page" : null },
      icon(name),
      h("span", labels[name]),
      name === "approvals" && asking > 0 && h("b.count", count(asking)),
    );
  return [
    h("button.skip", { onclick: () => document.querySelector("main").focus() }, t("Skip to the content")),
    h(
      "aside.side",
      h("div.brand", h("img", { src: "console/icon.svg", alt: "" }), h("b", session.organisation), session.read_only && badge("read-only")),
      h("nav", { "aria-label": t("Screens") }, offered.map(tab)),
      preferences(),
    ),
    h(
      "main",
      { key: current, class: current, tabindex: -1 },
      !connection.live && h("p.offline", { role: "alert" }, t("The connection is lost. What you see may be out of date.")),
      { ...SCREENS, why, retraction }[current](parts, Object.fromEntries(new URLSearchParams(search))),
    ),
    h("div.toast", { role: "status", class: toast.fault && "fault" }, toast.text),
  ];
}

function preferences() {
  const other = locale.language === "ja" ? "en" : "ja";
  const speak = () => redraw((localStorage.language = locale.language = other));
  const dark = (localStorage.theme ?? (matchMedia("(prefers-color-scheme: dark)").matches && "dark")) === "dark";
  const flip = () => redraw((localStorage.theme = dark ? "light" : "dark"));
  const named = (label) => ({ title: label, "aria-label": label });
  return h(
    "div.preferences",
    h("button.quiet", { onclick: speak, lang: other }, other === "ja" ? "日本語" : "English"),
    h("button.quiet", { onclick: flip, ...named(dark ? t("Light theme") : t("Dark theme")) }, icon("theme")),
    h("form", { method: "post", action: "sign-out" }, h("button.quiet", named(t("Sign out")), icon("leave"))),
  );
}

onChange(() => {
  root.lang = locale.language;
  root.style.colorScheme = localStorage.theme ?? "";
  const page = loaded(use("session", "_org"), (data) => {
    locale.zone = Object.assign(session, data).timezone;
    return frame();
  });
  draw(document.getElementById("app"), [page]);
});
addEventListener("hashchange", redraw);
addEventListener("keydown", (event) => {
  const search = document.querySelector("input.search");
  if (event.key === "/" && search && !event.target.matches("input, textarea, select")) {
    event.preventDefault();
    search.focus();
  }
});
stayLive();
redraw();
