// A conversation. Its history is the Anima's own episodes, and beside each reply is what it recalled.

import { waiting } from "./approvals.js";
import { NOBODY, events, query, redraw, refresh, request, use } from "./data.js";
import { h } from "./dom.js";
import { feedback } from "./feedback.js";
import { icon } from "./icons.js";
import { animaPicker, avatar, badge, empty, header, isOpen, link, loaded, more, opener, session, time, title, withAnima } from "./parts.js";
import { prose } from "./prose.js";
import { whyLink } from "./why.js";
import { count, day, t } from "./words.js";

const NOTES = 3;
const sent = []; // until the log has their replies

export function chat([named], { as }) {
  return withAnima(named, (anima) => {
    const person = (!session.bound && as) || session.person;
    const history = use(`animas/${anima.name}/memories${query({ thread: person, kind: "episode", limit: 30 })}`, anima.name);
    const speakAs = ({ target }) => (location.hash = link(`chat/${anima.name}`, { as: target.value.trim() }));
    return [
      header(
        [t("Chat"), anima.likeness && badge("AI likeness")],
        !session.bound && h("label", t("Speaking as"), h("input.picker", { key: person, value: person, maxlength: 200, onchange: speakAs })),
        animaPicker(anima.name, (name) => (location.hash = link(`chat/${name}`, { as }))),
      ),
      h("div.scroll.upwards", { key: anima.name }, h("div.talk", { role: "log" }, loaded(history, () => talk(anima, person, history)))),
      composer(anima, person),
    ];
  });
}

function talk(anima, person, history) {
  const episodes = history.data.items.toReversed();
  const has = (message, replied) => episodes.some((each) => each.cause === message.id && (each.from === anima.name) === replied);
  sent.splice(0, Infinity, ...sent.filter((message) => !has(message, true)));
  const unanswered = sent.filter((message) => message.anima === anima.name && message.person === person);
  if (!episodes.length && !unanswered.length) {
    return h("div.line", empty("chat", t("Say hello to {name}", { name: title(anima) }), t("What you say here is remembered.")));
  }
  const own = (episode) => episode.from === anima.name;
  const turn = ([task, said]) => {
    const message = unanswered.find((each) => each.id === task);
    const lines = said.map((episode) => (own(episode) ? reply(anima, episode) : asked(episode)));
    return h("div.line", { key: task }, h("div.turn", lines, message && draft(anima, message)), said.some(own) && recalled(anima.name, task));
  };
  return [
    more(history, t("Show earlier messages")),
    [...Map.groupBy(episodes, (episode) => episode.cause)].map(turn),
    unanswered.map((message) => !has(message, false) && h("div.line", h("div.turn", asked(message), draft(anima, message)))),
  ];
}

const asked = ({ text, at }) => h("div.asked", h("p.text", text), at && time(at));

function reply(anima, { id, text, at, cause }) {
  const story = !session.bound && h("a", { href: link(`tasks/${anima.name}/${cause}`) }, t("Steps"));
  return h("div.said", avatar(anima.name, title(anima)), h("div", prose(text), h("div.under", time(at), whyLink("a", anima.name, id), story, feedback(anima.name, cause))));
}

function draft(anima, { id, reply, error }) {
  const asking = !session.bound && waiting().data?.items.some((notice) => notice.task === id);
  return h(
    "div.said",
    avatar(anima.name, title(anima)),
    h(
      "div",
      { "aria-busy": !error },
      reply && prose(reply),
      error ? h("p.trouble", { role: "alert" }, error) : h("div.loading", { "aria-label": t("thinking") }, h("i"), h("i"), h("i")),
      asking && h("a", { href: link("approvals") }, t("It is waiting for your answer.")),
    ),
  );
}

function recalled(anima, task) {
  const memories = use(`animas/${anima}/tasks/${task}/recalled`, NOBODY).data?.items;
  const key = `recalled ${task}`;
  const note = ({ id, kind, text, at }) =>
    h("a.note", { key: id, href: link(`memory/${anima}/${id}`) }, h("span", text.slice(0, 400)), h("small", `${t(kind)} · ${day(at)}`));
  return h(
    "aside.recalled",
    { "aria-label": t("Recalled"), class: isOpen(key) && "whole" },
    memories?.length === 0 && h("small", t("Nothing was recalled.")),
    memories?.length > 0 && [
      opener("button.quiet", key, icon("memory"), t("Recalled: {n}", { n: count(memories.length) })),
      (isOpen(key) ? memories : memories.slice(0, NOTES)).map(note),
    ],
  );
}

function composer(anima, person) {
  if (session.read_only) return h("p.composer", t("This token is read-only."));
  const label = t("Message {name}", { name: title(anima) });
  const onkeydown = (event) => {
    // Enter also picks a word in a Japanese input method, which Safari tells only by the code.
    if (event.key !== "Enter" || event.shiftKey || event.isComposing || event.keyCode === 229) return;
    event.preventDefault();
    event.target.form.requestSubmit();
  };
  const onsubmit = (event) => {
    event.preventDefault();
    const box = event.target.elements.text;
    if (box.value.trim()) send({ anima: anima.name, person, text: box.value, reply: "" }, box);
  };
  const mounted = (node) => matchMedia("(pointer: fine)").matches && node.focus(); // a phone would open its keyboard
  return h(
    "form.composer",
    { onsubmit },
    h("textarea", { name: "text", rows: 1, placeholder: label, "aria-label": label, onkeydown, mounted }),
    h("button.primary", { "aria-label": t("Send") }, icon("send")),
  );
}

async function send(message, box) {
  box.value = "";
  document.querySelector(".upwards").scrollTop = 0;
  redraw(sent.push(message));
  try {
    const messages = [{ role: "user", content: message.text }];
    const metadata = { thread: message.person };
    const response = await request("v1/chat/completions", { model: message.anima, user: message.person, metadata, messages, stream: true });
    for await (const chunk of events(response)) {
      if (chunk.error) throw new Error(chunk.error.message);
      message.id = chunk.id.replace("chatcmpl-", "");
      message.reply += chunk.choices[0].delta.content ?? "";
      redraw();
    }
  } catch (error) {
    message.error = error.message;
    if (!message.id && !box.value) box.value = message.text;
  }
  redraw(refresh());
}
