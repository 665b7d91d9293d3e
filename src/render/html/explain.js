// The page of `ripstop explain`: the cause, then a lane for each faulty part and for each rank.
const NEAR = 60000; // how far from the stop an event may lie and still widen the first view

const timeOf = (text) => typeof text === "string" ? Date.parse(text) : NaN;
const events = listOf(report.timeline), ranks = listOf(report.ranks), cause = report.cause ?? {};
const isFinding = (event) => ["finding_raised", "finding_cleared"].includes(event.kind);
const eventWord = (event) => event.kind === "finding_cleared" ? "cleared" :
  event.kind === "finding_raised" ? event.severity : textOf(event.kind).replace(/^watch_/, "");

const eventTimes = events.map((event) => timeOf(event.time)).filter(Number.isFinite);
const rankTimes = ranks.flatMap((rank) => [timeOf(rank.last_beat), timeOf(rank.reported)])
  .filter(Number.isFinite);
const origin = [timeOf(cause.time), ...rankTimes, ...eventTimes, 0].find(Number.isFinite);
let view;

function offset(time) {
  if (!Number.isFinite(time)) return "";
  const size = Math.abs(time - origin), sign = time < origin ? "−" : size ? "+" : "";
  const [unit, name] = size >= 7200000 ? [3600000, "h"] : size >= 600000 ? [60000, "min"] : [1000, "s"];
  return `${sign}${Number((size / unit).toFixed(unit === 1000 ? 3 : 1))} ${name}`;
}

function chooseView(all) {
  const near = eventTimes.filter((time) => all || Math.abs(time - origin) <= NEAR);
  const times = [origin, ...rankTimes, ...near].sort((a, b) => a - b);
  const margin = Math.max(times.at(-1) - times[0], 1000) * 0.1;
  view = {from: times[0] - margin, to: times.at(-1) + margin};
}

const percent = (time) =>
  100 * Math.min(Math.max((time - view.from) / (view.to - view.from), 0), 1);

function placed(made, time) {
  made.style.left = `${percent(time)}%`;
  return time >= view.from && time <= view.to && made;
}

function mark(tone, sign, time, title) {
  return placed(titled(element("span", `mark ${tone}`, sign), joined([offset(time), title], ": ")), time);
}

function span(classes, from, to) {
  const made = element("span", `span ${classes}`);
  made.style.left = `${percent(from)}%`;
  made.style.width = `${percent(to) - percent(from)}%`;
  return to > from && made;
}

function showAxis() {
  const rough = (view.to - view.from) / 7, power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough), ticks = [];
  for (let at = Math.ceil((view.from - origin) / step) * step; origin + at <= view.to; at += step)
    if (percent(origin + at) > 3 && percent(origin + at) < 97)
      ticks.push(placed(element("span", "", offset(origin + at)), origin + at));
  byId("axis").replaceChildren(...ticks);
}

function rankLane(rank) {
  const beat = timeOf(rank.last_beat), reported = timeOf(rank.reported);
  const tone = rank.status === "stalled" && !rank.suspect ? "warn" : toneOf(rank.status);
  const step = given(rank.step) && `step ${textOf(rank.step)}`;
  return {
    node: rank.node, tone, word: joined([rank.status, rank.suspect && "first"], " "),
    who: joined([given(rank.rank) ? `rank ${textOf(rank.rank)}` : joined(["pid", rank.pid]), step], ", "),
    title: joined([rank.watch, joined(["pid", rank.pid]), rank.gpu, rank.activity, rank.state, rank.wchan], ", "),
    draw: () => [span("good", view.from, beat), span(`silent ${tone}`, beat, reported),
                 mark("good", "●", beat, "last beat"), mark(tone, SIGNS[tone], reported, rank.status)],
  };
}

function faultLane(history) {
  const first = history[0], last = history.at(-1), isCause = history.some((event) => event.cause);
  const word = isCause ? "cause" : eventWord(last);
  return {
    node: first.node, who: joined([first.subject, first.code]), title: joined([last.message]),
    word, tone: isCause ? "bad" : toneOf(word),
    draw: () => history.flatMap((event, i) => {
      const time = timeOf(event.time), tone = toneOf(eventWord(event));
      const end = history[i + 1] ? timeOf(history[i + 1].time) : view.to;
      return [event.kind === "finding_raised" && span(`silent ${tone}`, time, end),
              mark(tone, tone === "good" ? SIGNS.good : "◆", time, event.message)];
    }),
  };
}

function faultLanes() {
  const histories = new Map();
  for (const event of events.filter(isFinding)) {
    const key = JSON.stringify([event.node, event.code, event.subject]);
    if (!histories.has(key)) histories.set(key, []);
    histories.get(key).push(event);
  }
  return [...histories.values()].map(faultLane);
}

function laneRow(lane) {
  return element("tr", "", element("td", "name", lane.node),
    titled(element("td", "name", lane.who), lane.title), element("td", "", badge(lane.word, lane.tone)),
    element("td", "track", placed(element("span", "origin"), origin), lane.draw()));
}

const eventText = (event) => joined([isFinding(event) && event.subject, event.message]);

function eventRow(event) {
  return element("tr", event.cause ? "cause" : "",
    element("td", "name tight", joined([event.time]).replace("T", " ").replace("Z", "")),
    element("td", "name tight", offset(timeOf(event.time))), element("td", "name tight", event.node),
    element("td", "tight", badge(eventWord(event))),
    element("td", "", eventText(event), event.cause && " ← cause"));
}

const faults = faultLanes();
const byStop = (a, b) => b.suspect - a.suspect || timeOf(a.last_beat) - timeOf(b.last_beat);
const lanes = [...faults.filter((lane) => lane.word === "cause"), ...ranks.sort(byStop).map(rankLane),
               ...faults.filter((lane) => lane.word !== "cause")];

function showTimeline() {
  const matches = typedFilter(), test = (...values) => matches(joined(values).toLowerCase());
  const shown = lanes.filter((lane) => test(lane.node, lane.who, lane.word));
  chooseView(byId("zoom").getAttribute("aria-pressed") === "true");
  showAxis();
  showRows("lanes", shown, 64, laneRow);
  showRows("events", events.filter((e) => test(e.node, e.kind, e.code, eventText(e))), 64, eventRow);
  byId("shown").textContent = `${number(shown.length)} of ${counted(lanes.length, "lane")}`;
}

function causeCard() {
  const found = cause.kind !== "none", first = report.first_stalled;
  const stopped = first && joined([given(first.rank) && `rank ${textOf(first.rank)}`, first.node], " on ");
  return element("div", `card ${found ? "bad" : "quiet"}`,
    element("h3", "", found ? [badge("cause", "bad"), " ", cause.kind] : "No cause was found"),
    facts([["Node", joined([cause.node, cause.hostname !== cause.node && cause.hostname], ", ")],
           ["Part", joined([cause.subject, cause.message])], ["GPU", cause.gpu],
           ["Time", cause.time && clockTime(cause.time)], ["First to stop", stopped]]),
    element("ul", "", listOf(report.evidence).map((sentence) => element("li", "", sentence))),
    element("p", "action", cause.action));
}

function stackRow(stack) {
  const frames = textOf(stack.frames).split("\n").map((frame) => element("div", "faint", frame));
  return element("tr", "", element("td", "tight", stack.count), element("td", "name", stack.ranks),
    element("td", "name", element("details", "", element("summary", "", stack.where), frames)));
}

function gapsCard() {
  const silent = listOf(report.unreachable);
  if (!silent.length && !report.truncated) return "";
  return element("div", "card unknown", element("h3", "", badge("incomplete", "unknown")),
    report.truncated && element("p", "", "The oldest events are left out."),
    silent.length > 0 && element("p", "", `The cause may lie on the ${counted(silent.length, "node")} ` +
                                          "that gave no evidence."),
    facts(silent.slice(0, 20).map((node) => [node.node, node.error])));
}

byId("headline").append(visible(`Job ${report.job}`));
byId("summary").append(visible(report.summary));
byId("cause").append(causeCard());
byId("gaps").append(gapsCard());
byId("like-stacks").hidden = !listOf(report.stacks).length;
showRows("stacks", listOf(report.stacks), 8, stackRow);
byId("timeline").hidden = !lanes.length && !events.length;
legend([["good", "●", "last beat"], ["bad", "✕", "reported, and the first to stop"],
        ["warn", "▲", "reported, and stopped later"], ["bad", "◆", "fault raised"],
        ["good", "✓", "fault cleared"]]);
byId("filter").addEventListener("input", showTimeline);
byId("zoom").addEventListener("click", (click) => {
  click.target.setAttribute("aria-pressed", click.target.getAttribute("aria-pressed") !== "true");
  showTimeline();
});
showTimeline();
reveal(`Ripstop: job ${report.job}`);
