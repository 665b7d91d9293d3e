// What all pages share. Data reaches the document only through `element`, and so only as text.
"use strict";

const report = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);

const SIGNS = {bad: "✕", warn: "▲", good: "✓", unknown: "?", quiet: "·"};
const TONES = new Map(Object.entries({
  unfit: "bad", critical: "bad", died: "bad", stalled: "bad",
  degraded: "warn", warning: "warn", late: "warn", suspended: "warn",
  fit: "good", running: "good", resumed: "good", cleared: "good",
  unknown: "unknown",
}));
const toneOf = (word) => TONES.get(word) ?? "quiet";

// Control characters and bidirectional overrides could disguise a name.
const HIDDEN = /[\u0000-\u001f\u007f-\u009f\u202a-\u202e\u2066-\u2069]/g;
const textOf = (value) => typeof value === "object" ? JSON.stringify(value) : String(value);
const visible = (value) => textOf(value).replace(HIDDEN, "\ufffd");
const given = (value) => value !== null && value !== undefined && value !== "" && value !== false;
const joined = (values, separator = " ") => values.filter(given).map(textOf).join(separator);
const listOf = (value) => Array.isArray(value) ? value : [];
const number = (count) => count.toLocaleString("en-US");
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const clockTime = (time) => textOf(time).replace("T", " ").replace(/(\.\d+)?Z$/, " UTC");

function element(tag, classes, ...children) {
  const made = document.createElement(tag);
  if (classes) made.className = classes;
  for (const child of children.flat().filter(given))
    made.append(child instanceof Node ? child : visible(child));
  return made;
}

function titled(made, title) {
  made.title = visible(title);
  return made;
}

function button(classes, label, onClick) {
  const made = element("button", classes, label);
  made.addEventListener("click", onClick);
  return made;
}

function badge(word, tone = toneOf(word)) {
  return element("span", `badge ${tone}`, joined([SIGNS[tone], word]));
}

// A list of the [name, value] pairs that have a value.
function facts(pairs) {
  return element("dl", "", pairs.filter(([, value]) => given(value))
    .flatMap(([name, value]) => [element("dt", "", name), element("dd", "", value)]));
}

function legend(entries) {
  byId("legend").append(...entries.map(([tone, sign, meaning]) =>
    element("span", "", element("span", `badge ${tone}`, sign), ` ${meaning}`)));
}

// Calls `change` with true before the page is printed, and with false after it. Browsers differ in
// which of these events they send.
function onPrint(change) {
  const paper = matchMedia("print");
  let printing = false;
  const set = (now) => now !== printing && change(printing = now);
  addEventListener("beforeprint", () => set(true));
  addEventListener("afterprint", () => set(false));
  addEventListener("load", () => set(paper.matches));
  paper.addEventListener("change", () => set(paper.matches));
}

// Thousands of rows would make each key press slow, so they are added a page at a time. Paper has
// no button for the next page, and gets them all.
const pagedLists = new Map();
onPrint((printing) => pagedLists.forEach((list) => list.print(printing)));

function showRows(id, items, pageSize, makeRow) {
  const body = byId(id), more = byId(`${id}-more`), rows = [];
  let onScreen = 0;
  const resize = (count) => {
    for (const row of rows.splice(count)) row.remove();
    for (const item of items.slice(rows.length, count)) rows.push(body.appendChild(makeRow(item)));
    const left = items.length - rows.length;
    more.hidden = left === 0;
    more.textContent = left > pageSize ? `Show ${number(pageSize)} more of ${number(left)}` :
      `Show ${number(left)} more`;
  };
  // The button moves out of view or disappears, so the focus goes to the first new row.
  more.onclick = () => {
    const first = rows.length;
    resize(onScreen += pageSize);
    const target = rows[first].querySelector("button, summary") ?? rows[first];
    if (target === rows[first]) target.tabIndex = -1;
    target.focus();
  };
  pagedLists.set(id, {print: (printing) => resize(printing ? items.length : onScreen)});
  body.replaceChildren();
  resize(onScreen = pageSize);
}

// Returns a function that tests whether a lower-case text contains every word of the filter.
function typedFilter() {
  const words = byId("filter").value.toLowerCase().split(/\s+/);
  return (text) => words.every((word) => text.includes(word));
}

// Called last, so that the plain report stays if anything before has failed.
function reveal(title) {
  document.title = visible(title);
  byId("plain").remove();
  document.querySelector("main").hidden = false;
}
