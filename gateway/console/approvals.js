// What waits for a human, and what a human should know.

import { post, use } from "./data.js";
import { h } from "./dom.js";
import { avatar, badge, empty, form, header, loaded, more, session, time, writing } from "./parts.js";
import { whyLink } from "./why.js";
import { t } from "./words.js";

export const waiting = () => use("approvals?limit=100");

export function approvals() {
  const [open, notices] = [waiting(), session.bound ? {} : use("notices?limit=30")];
  const told = notices.data?.items.filter((notice) => !open.data?.items.some((each) => each.id === notice.id)) ?? [];
  const list = ({ items }) =>
    items.length ? [items.map(request), more(open)] : empty("approvals", t("Nothing waits for you"), t("An Anima's questions, and tools that need approval, appear here."));
  const past = (notice, index) => h("div.row", { key: `${notice.id} ${index}` }, h("p.text", notice.text), facts(notice));
  return [
    header(t("Approvals")),
    h("div.scroll", h("div.column", loaded(open, list), told.length > 0 && [h("h3", t("Earlier notices")), h("div.card", told.map(past))], more(notices))),
  ];
}

const facts = ({ anima, kind, at }) => h("div.facts", avatar(anima), h("b", anima), time(at), badge(kind));

function grounds({ task, asked_by, request, reasons, why }) {
  const said = {
    listed: t("The organisation file asks for approval of this tool."),
    stranger: t("It serves a stranger."),
    untrusted_value: t("It holds a value that only untrusted text supplied."),
  };
  const origin = ({ values, source, people, anima, memory }) =>
    h("div.facts", h("code", values.join(", ")), h("span", t("came from")), h("span", t(source)), h("b", people.join(", ")), memory && whyLink("a", anima, memory));
  return [
    h("div.facts", h("span", t("Asked by")), h("b", asked_by.join(", ") || t("a schedule")), h("code", task)),
    request && h("blockquote.text", request),
    reasons.length > 0 && h("div.facts", reasons.map((reason) => h("span", said[reason]))),
    why.map(origin),
  ];
}

function request(notice) {
  const question = notice.kind === "question";
  const answer = async ({ text, verb }) => {
    await post(`approvals/${notice.id}`, { granted: verb !== "deny", text });
    return verb === "deny" ? t("Denied.") : question ? t("Answered.") : t("Approved.");
  };
  return h(
    "article.card.request",
    { key: notice.id },
    facts(notice),
    h("p.text", notice.text),
    grounds(notice),
    form(
      "form.inline",
      `answer ${notice.id}`,
      answer,
      writing(question ? t("Your answer") : t("A reason, if you deny it"), { required: question, rows: 1, mounted: null }),
      h("button.primary", { value: "grant" }, question ? t("Answer") : t("Approve")),
      h("button.danger", { value: "deny", formnovalidate: true }, t("Deny")),
    ),
  );
}
