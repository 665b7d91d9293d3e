// The past: a timeline of the outages in the chosen window, and the parts that keep failing. An
// outage is a time in which one part had a critical finding. Time of which a node has no record is
// drawn as not known, since an empty lane would say that nothing happened.
const MINUTE = 60000, HOUR = 60 * MINUTE, DAY = 24 * HOUR;
const TICK_STEPS = [MINUTE, 5 * MINUTE, 15 * MINUTE, 30 * MINUTE, HOUR, 3 * HOUR, 6 * HOUR, 12 * HOUR,
                    DAY, 2 * DAY, 7 * DAY, 14 * DAY, 30 * DAY, 90 * DAY, 365 * DAY, 3650 * DAY];
const COLUMNS = 96; // of the chart of all nodes
const AT_ONCE = 30000; // like outages that start this close together share a row
const EXCUSES = new Map(Object.entries({
  switch: "a switch failed", maintenance: "in maintenance", boot: "during boot", spec: "a new spec",
  together: "several links at once", mount: "a mount", repeat_offender: "a repeat offender",
}));

const past = report.history;
const whole = {from: Date.parse(past.since), to: Date.parse(past.until)};
let view = whole;

const isoTime = (time) => new Date(time).toISOString().replace("T", " ");
const minuteOf = (time) => isoTime(time).slice(0, 16);
const excuseOf = (outage) => outage.excused &&
  `not counted: ${EXCUSES.get(outage.excused) ?? outage.excused}`;
const outageTone = (outage) => outage.excused ? "excused" : "bad";
const outageText = (outage) => joined([joined(listOf(outage.codes), ", "), outage.subject]);
const inView = (outage) => outage.from <= view.to && outage.to >= view.from;
const share = (time) => Math.min(Math.max((time - view.from) / (view.to - view.from || 1), 0), 1);

function duration(length) {
  if (length < MINUTE) return `${Math.round(length / 1000)} s`;
  return length < HOUR ? `${Math.round(length / MINUTE)} min` :
    `${number(Number((length / HOUR).toFixed(length < 100 * HOUR ? 1 : 0)))} h`;
}

const lasted = (outage) => outage.end ? duration(outage.to - outage.from) : "still open";

// A node's outages may overlap. They are in the order of their starts.
function timeOut(outages) {
  let total = 0, reached = view.from;
  for (const {from, to} of outages) {
    total += Math.max(Math.min(to, view.to) - Math.max(from, reached), 0);
    reached = Math.max(reached, to);
  }
  return total;
}

function bar(tone, from, to, title) {
  const made = titled(element("span", `bar ${tone}`), title);
  made.style.left = `min(${100 * share(from)}%, 100% - 6px)`;
  made.style.width = `${100 * (share(to) - share(from))}%`;
  return made;
}

function ticks() {
  const step = TICK_STEPS.find((each) => (view.to - view.from) / each <= 8) ?? TICK_STEPS.at(-1);
  const times = [];
  for (let time = Math.ceil(view.from / step) * step; time < view.to; time += step) times.push(time);
  const date = {timeZone: "UTC", month: "short", [step < 90 * DAY ? "day" : "year"]: "numeric"};
  return times.filter((time) => share(time) > 0.04 && share(time) < 0.96).map((time) =>
    [time, time % DAY ? minuteOf(time).slice(11) : new Date(time).toLocaleDateString("en-US", date)]);
}

function placed(made, time) {
  made.style.left = `${100 * share(time)}%`;
  return made;
}

// A label is centred on its line, unless it would then stick out of a narrow timeline.
function tickLabel([time, label]) {
  const made = element("span", "", label), half = `${(label.length + 1) / 2}ch`;
  made.style.left = `clamp(${half}, ${100 * share(time)}%, 100% - ${half})`;
  return made;
}

function laneRow(lane, grid) {
  const {node, outages} = lane;
  const known = past.left_out ? Math.max(node.recorded, past.outages[0].from) : node.recorded;
  const track = element("div", "lane", grid.map(([time]) => placed(element("span", "grid"), time)),
    known > view.from && bar("unrecorded", view.from, known, "no record"),
    outages.map((outage) => bar(outageTone(outage), outage.from, outage.to,
      joined([minuteOf(outage.from), outageText(outage), lasted(outage), excuseOf(outage)], "; "))));
  return linkedRow(element("td", "", nodesLink(node.node)),
    element("td", "total", `${counted(outages.length, "outage")}, ${duration(lane.time)}`,
            outages.some((outage) => !outage.end) && [", ", element("b", "", "open")]),
    element("td", "wide", track));
}

// How many nodes had an outage in each slice of time. It covers the lanes that are not shown yet.
function summaryRow(lanes) {
  const counts = new Array(COLUMNS).fill(0);
  const column = (time) => Math.min(Math.floor(share(time) * COLUMNS), COLUMNS - 1);
  for (const lane of lanes) {
    let next = 0;
    for (const outage of lane.outages)
      for (next = Math.max(next, column(outage.from)); next <= column(outage.to); next++) counts[next]++;
  }
  const most = Math.max(...counts);
  const bars = counts.map((count, i) => {
    const from = view.from + i * (view.to - view.from) / COLUMNS;
    const made = titled(element("span"), `from ${minuteOf(from)}: ${counted(count, "node")}`);
    made.style.height = count ? `max(2px, ${100 * count / most}%)` : 0;
    return made;
  });
  return element("tr", "", element("td", "faint", "Nodes with an outage"),
    element("td", "total", `up to ${number(most)}`),
    element("td", "wide", element("div", "chart", bars)));
}

// Joins the like outages that struck several nodes at once. The newest come first.
function foldOutages(outages) {
  const rows = [], latest = new Map();
  for (const outage of outages.sort((a, b) => a.from - b.from)) {
    const key = keyOf(outage.subject, outage.codes, outage.excused), row = latest.get(key);
    if (row && outage.from - row[0].from <= AT_ONCE && outage.node !== row.at(-1).node) row.push(outage);
    else latest.set(key, rows[rows.push([outage]) - 1]);
  }
  return rows.reverse();
}

function outageRow(alike) {
  const [first] = alike, names = [...new Set(alike.map((outage) => outage.node))];
  const open = alike.filter((outage) => !outage.end).length;
  const longest = alike.reduce((a, b) => b.to - b.from > a.to - a.from ? b : a);
  const length = open && open < alike.length ? `${number(open)} still open` :
    joined([!open && alike.some((outage) => lasted(outage) !== lasted(longest)) && "up to", lasted(longest)]);
  return linkedRow(element("td", "name", isoTime(first.from).slice(0, 19)),
    element("td", "", nodesLink(foldNames(names))),
    element("td", "wide", element("span", "name", unbroken(outageText(first))),
            first.excused && [" ", element("span", "badge quiet", excuseOf(first))]),
    element("td", open ? "action" : "", length));
}

const namesLine = (label, names) => names.length > 0 && element("div", "faint", `${label} `,
  unbroken(joined([joined(names.slice(0, 6), ", "), names.length > 6 && `and ${names.length - 6} more`])));

function rankedRow(row, what, ...notes) {
  return linkedRow(
    element("td", "", element("b", "", counted(row.count, "outage")), `, ${duration(row.hours_out * HOUR)}`),
    element("td", "", nodesLink(row.node), " ", element("span", "name whole", row.subject),
            namesLine("also in", row.nodes.filter((name) => name !== row.node))),
    element("td", "wide", what, notes, namesLine("raised", row.codes)),
    element("td", "", `last ${minuteOf(Date.parse(row.last))}`,
            row.open && element("div", "action", "still open")));
}

function offenderRow(part) {
  const kind = part.part === "gpu" ? "GPU" : part.part;
  return rankedRow(part, part.serial ? [kind, " ", element("span", "name whole", part.serial)] :
                                       "no serial number is known",
                   namesLine("with cable", part.cables.filter((cable) => cable !== part.serial)));
}

function placeRow(place) {
  return rankedRow(place, `${place.place === "slot" ? "slot" : "switch"} ${place.name}`,
                   namesLine("with cards", place.serials), namesLine("with cables", place.cables));
}

// For a node's detail.
function outagesList(node) {
  const newest = node.outages.slice(-10).reverse(), older = node.outages.length - newest.length;
  return newest.length > 0 && [
    element("h4", "", `${counted(node.outages.length, "outage")} in the timeline (UTC)`),
    facts(newest.map((outage) => [minuteOf(outage.from),
      lines(outageText(outage), joined([lasted(outage), excuseOf(outage)], "; "))])),
    older > 0 && element("p", "faint", `The timeline has ${number(older)} more.`)];
}

function gapRows(chosen) {
  const isLate = (node) => node.record?.answered && node.record.starts_late;
  const start = chosen.filter(isLate).reduce((latest, node) => Math.max(latest, node.recorded), 0);
  const gaps = [
    [(node) => !node.record?.answered, "gave no history, so nothing is known of this time."],
    [(node) => node.record?.answered && node.record.first_release,
     "had an agent of the first release, which keeps no history. The outages are read from its " +
     "journal, which does not tell a boot or a new spec from a fault."],
    [isLate, joined(["had a record that starts later than the window.",
                     start < whole.to && `Before ${minuteOf(start)} UTC, outages may be missing.`])],
    [(node) => node.record?.dropped, "had a full record, whose oldest outages are gone."]];
  return gaps.map(([applies, text]) => [chosen.filter(applies), text]).filter(([some]) => some.length)
    .map(([some, text]) => {
      const hostlist = foldNames(some.map((node) => node.node));
      return element("p", "", element("b", "", counted(some.length, "node")), ` ${text} `,
        nodesLink(hostlist));
    });
}

function showTimeline(chosen) {
  const grid = ticks();
  const lanes = chosen.map((node) => ({node, outages: node.outages.filter(inView)}))
    .filter((lane) => lane.outages.length).map((lane) => ({...lane, time: timeOut(lane.outages)}))
    .sort((a, b) => b.time - a.time);
  const outages = lanes.flatMap((lane) => lane.outages);
  const heard = chosen.filter((node) => node.record?.answered).length;
  byId("window").textContent = `From ${minuteOf(view.from)} until ${minuteOf(view.to)} UTC: ` +
    (outages.length ? `${counted(outages.length, "outage")} on ${counted(lanes.length, "node")}.` :
      heard ? `no outage is recorded on ${counted(heard, "node")}.` : "nothing is known.");
  byId("drawn").hidden = !outages.length;
  byId("axis").replaceChildren(...grid.map(tickLabel));
  byId("summary").replaceChildren(lanes.length > 1 ? summaryRow(lanes) : "");
  showRows("lanes", lanes, 16, (lane) => laneRow(lane, grid));
  showRows("outages", foldOutages(outages), 12, outageRow);
  for (const chip of byId("zooms").children) chip.setAttribute("aria-pressed", chip.view === view);
}

function showHistory(chosen) {
  if (past.error) return;
  const names = new Set(chosen.map((node) => node.node));
  const ofChosen = (rows) => rows.filter((row) => row.nodes.some((name) => names.has(name)));
  const offenders = ofChosen(past.offenders), places = ofChosen(past.places);
  const repeated = offenders.filter((part) => part.count > 1), once = offenders.length - repeated.length;
  showTimeline(chosen);
  byId("gaps").replaceChildren(...gapRows(chosen));
  byId("gaps").hidden = !byId("gaps").children.length;
  byId("repeats").textContent = `From ${minuteOf(whole.from)} until ${minuteOf(whole.to)} UTC, ` +
    `${repeated.length ? counted(repeated.length, "part") : "no part is known to have"} failed more than once` +
    (once ? `; ${number(once)} failed once.` : ".");
  byId("repeated").hidden = !repeated.length;
  showRows("offenders", repeated, 12, offenderRow);
  byId("suspect-places").hidden = !places.length;
  showRows("places", places, 12, placeRow);
}

function zoomChip([label, length]) {
  const chip = button("chip", label, () => {
    view = chip.view;
    showTimeline(shown);
  });
  chip.view = length ? {from: whole.to - length, to: whole.to} : whole;
  return chip;
}

function startHistory() {
  if (past.error) {
    byId("window").textContent = visible(`The past could not be read: ${past.error}`);
    for (const id of ["gaps", "drawn", "ranking", "to-ranking"]) byId(id).hidden = true;
    return;
  }
  for (const record of past.nodes)
    Object.assign(nodesByName.get(record.node), {
      record, recorded: record.starts ? Date.parse(record.starts) : whole.to});
  for (const outage of past.outages.reverse()) { // the oldest are first from here on
    outage.from = Date.parse(outage.start);
    outage.to = outage.end ? Date.parse(outage.end) : Math.max(whole.to, outage.from);
    nodesByName.get(outage.node).outages.push(outage);
  }
  for (const part of past.offenders)
    for (const name of part.nodes) nodesByName.get(name).formerSerials.push(part.serial, ...part.cables);
  const longest = nodes.reduce((most, node) => Math.max(most, node.node.length), 20);
  byId("drawn").style.setProperty("--names", `min(${8 * longest + 20}px, 28vw)`);
  const zooms = [["Last 7 days", 7 * DAY], ["Last day", DAY], ["Last hour", HOUR]]
    .filter(([, length]) => length * 1.5 < whole.to - whole.from);
  if (zooms.length) byId("zooms").append(...[["Whole window", 0], ...zooms].map(zoomChip));
  byId("cut").hidden = !past.left_out;
  byId("cut").textContent = `The oldest ${counted(past.left_out, "outage")} are left out. ` +
                            "Choose a shorter window or fewer nodes.";
}
