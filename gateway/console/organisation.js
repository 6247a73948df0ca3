// The chart: who is doing what, and what it costs.

import { waiting } from "./approvals.js";
import { post, query, use } from "./data.js";
import { h } from "./dom.js";
import { icon } from "./icons.js";
import { action, avatar, badge, empty, header, link, loaded, more, searchBox, session, title } from "./parts.js";
import { compact, count, dollars, t } from "./words.js";

const CARDS = 48;
const SUMMED = 200; // Animas

export function organisation(_, { under, q }) {
  const chart = use(`status${query({ under, query: q, limit: CARDS })}`);
  return [
    header(
      t("Organisation"),
      under && h("a.button", { href: link("organisation") }, icon("back"), t("Everyone")),
      searchBox(t("Find an Anima"), q, (q) => link("organisation", { q })),
    ),
    h("div.scroll", loaded(chart, (data) => [figures(data), forest(data.animas), more(chart), data.total <= SUMMED && spenders()])),
  ];
}

function figures({ total, awake }) {
  const open = use("tasks?limit=1000").data;
  const asking = waiting().data;
  const spend = use(`usage?limit=${SUMMED}`).data;
  const many = (page) => (page ? `${count(page.items.length)}${page.next ? "+" : ""}` : "…");
  const tile = (label, value, note, href, tone) =>
    h(href ? "a.tile" : "div.tile", { href, class: tone }, h("span", label), h("b", value), h("small", note));
  const limit = session.budget?.usd_per_month;
  const notes = spend && [
    t("{n} tokens", { n: compact(spend.total.total_tokens) }),
    limit != null && t("budget {usd}", { usd: dollars(limit) }),
    spend.next && t("the first {n} Animas", { n: SUMMED }),
  ];
  return h(
    "div.tiles",
    tile(t("Animas"), count(total), t("{n} awake", { n: count(awake) })),
    tile(t("Open tasks"), many(open), t("running, queued or waiting"), link("tasks")),
    tile(t("Waiting for you"), many(asking), t("questions and approvals"), link("approvals"), asking?.items.length > 0 && "warn"),
    tile(t("Spend this month"), spend ? dollars(spend.total.usd) : "…", notes?.filter(Boolean).join(" · ")),
  );
}

function spenders() {
  const spend = use("usage/people?limit=10");
  if (!spend.data?.lines.length) return null;
  const row = ({ person, usage }) =>
    h(
      "div.row",
      { key: JSON.stringify(person) },
      h("b", person ?? t("Schedules and sleep")),
      h("small", `${dollars(usage.usd)} · ${t("{n} tokens", { n: compact(usage.total_tokens) })}`),
    );
  const heading = t("Spend by person");
  return h("section.column", { "aria-label": heading }, h("h3", heading), h("div.card", spend.data.lines.map(row)), more(spend));
}

function forest(animas) {
  if (!animas.length) return empty("organisation", t("Nobody was found"), t("Search by name, display name or role."));
  const names = animas.map((anima) => anima.name);
  const lines = [];
  for (let start = 0; start < names.length; start += CARDS) {
    lines.push(...(use(`usage${query({ anima: names.slice(start, start + CARDS) })}`).data?.lines ?? []));
  }
  const spent = Map.groupBy(lines, (line) => line.anima);
  const shown = new Set(names);
  const under = Map.groupBy(animas, (anima) => (shown.has(anima.supervisor) ? anima.supervisor : null));
  const branch = (anima) => {
    const reports = under.get(anima.name) ?? [];
    const own = card(anima, spent.get(anima.name) ?? [], anima.reports - reports.length);
    if (!reports.length) return h("li", { key: anima.name }, own);
    const crowd = reports.length > 6 && !reports.some((each) => under.has(each.name));
    return h("li", { key: anima.name }, own, h(crowd ? "ul.crowd" : "ul", reports.map(branch)));
  };
  const { true: leaders = [], false: others = [] } = Object.groupBy(under.get(null), (anima) => under.has(anima.name));
  return h("section.chart", { "aria-label": t("Organisation") }, h("ul.tree", leaders.map(branch)), h("ul.crowd", others.map(branch)));
}

function card(anima, lines, unseen) {
  const { name, tasks, paused } = anima;
  const sum = (key) => lines.reduce((all, line) => all + line.usage[key], 0);
  const tool = (label, picture) => h("a.button.quiet", { href: link(`${picture}/${name}`), title: label, "aria-label": label }, icon(picture));
  const toggle = paused ? t("Resume {name}", { name }) : t("Pause {name}", { name });
  const doing = (task) =>
    h(
      "a.doing",
      { key: task.id, href: link(`tasks/${name}/${task.id}`), title: task.text },
      h("i.pulse", { class: task.state.startsWith("waiting") && "still" }),
      h("span", h("small", t(task.state)), task.text),
    );
  return h(
    "article.card.anima",
    { "aria-label": name },
    h(
      "header",
      avatar(name, title(anima)),
      h("div", h("h2", title(anima)), h("small", [anima.display_name && name, anima.role].filter(Boolean).join(" · "))),
      badge(paused ? "paused" : anima.state),
    ),
    tasks.slice(0, 2).map(doing),
    tasks.length > 2 && h("small", t("and {n} more", { n: count(tasks.length - 2) })),
    anima.waiting > 0 && h("small", t("{n} in the inbox", { n: count(anima.waiting) })),
    anima.problem && h("p.trouble", anima.problem),
    anima.sleep && h("a.trouble", { href: link(`journal/${name}`), title: anima.sleep }, t("Its last sleep went wrong.")),
    unseen > 0 && h("a", { href: link("organisation", { under: name }) }, t("{n} more under it", { n: count(unseen) })),
    h(
      "footer",
      h("small", lines.length ? `${dollars(sum("usd"))} · ${t("{n} tokens", { n: compact(sum("total_tokens")) })}` : t("no spend")),
      tool(t("Chat with {name}", { name }), "chat"),
      tool(t("Memory of {name}", { name }), "memory"),
      action("button.quiet", `pause ${name}`, icon(paused ? "resume" : "pause"), async () => {
        await post(paused ? "resume" : "pause", { anima: name });
      }, { title: toggle, "aria-label": toggle }),
    ),
  );
}
