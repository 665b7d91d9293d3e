// The page of `ripstop fleet probe`: what failed, what was not tested, then a map of nodes by rails.
// Nothing is paged or shown only on a click, so that it prints whole.
const RAILS_ACROSS = 8;  // as many as fit on paper; further rails get a table of their own
const RESULTS = new Map(Object.entries({
  passed: ["good", "passed"], failed: ["bad", "failed"], slow: ["warn", "slow"],
  failed_unclear: ["warn", "it or a partner failed"], slow_unclear: ["warn", "it or a partner is slow"],
  not_tested: ["unknown", "not tested"],
}));

const rounded = (value) => Number(value.toPrecision(3));
const speed = (gbps) => given(gbps) &&
  (gbps < 1 ? `${rounded(gbps * 1000)} Mb/s` : `${rounded(gbps)} Gb/s`);
const lossText = (loss) => given(loss) && `${rounded(loss * 100)}% loss`;
const farEnd = (of) => joined([of.far_end?.switch ?? of.far_end?.id, of.far_end?.port], " port ");
const critical = new Set(report.findings.filter((finding) => finding.severity === "critical")
  .map((finding) => `${finding.node} ${finding.subject}`));
const rows = [];

function portCell(node, port) {
  if (!port) return element("td", "rail faint", "no port");
  const [usualTone, word] = RESULTS.get(port.result);
  const tone = critical.has(`${node.node} ${port.port}`) ? "bad" : usualTone;
  const tested = port.result !== "not_tested", failed = port.result.startsWith("failed");
  const cell = element("td", `rail ${tone}`,
    joined([SIGNS[tone], (port.result === "passed" && speed(port.gbps)) || word]),
    port.port !== port.rail && element("small", "", port.port),
    tested && element("small", "", joined([port.result !== "passed" && speed(port.gbps),
                                           lossText(failed ? port.loss : port.least_loss)], ", ")));
  return titled(cell, joined([port.reason, given(port.latency_us) && `${rounded(port.latency_us)} µs`,
                              farEnd(port) && `cabled to ${farEnd(port)}`], "; "));
}

function nodeRow(node, rails) {
  const name = element("th", "name", node.node);
  let cells = rails.map(({rail}) =>
    portCell(node, node.ports.find((port) => textOf(port.rail ?? "") === rail)));
  if (node.reason) {
    cells = element("td", "rail unknown absent", `? not tested: ${node.reason}`);
    cells.colSpan = Math.max(rails.length, 1);
  }
  const row = element("tr", "", name, element("td", "", badge(node.verdict)), cells);
  const words = node.ports.flatMap((port) => [RESULTS.get(port.result)[1], farEnd(port)]);
  name.scope = "row";
  rows.push({row, node, text: joined([node.node, node.verdict, node.reason, ...words]).toLowerCase()});
  return row;
}

function mapTable(rails) {
  const heads = rails.map((rail) => element("th", "rail", rail.rail,
    given(rail.median_gbps) && element("small", "", `median ${speed(rail.median_gbps)}`)));
  return element("table", "map probed",
    element("thead", "", element("tr", "", element("th", "", "Node"), element("th", "", "Verdict"),
                                 heads.length ? heads : element("th"))),
    element("tbody", "", report.nodes.map((node) => nodeRow(node, rails))));
}

function applyFilter() {
  const matches = typedFilter(), shown = new Set();
  for (const {row, node, text} of rows) {
    row.hidden = !matches(text);
    if (!row.hidden) shown.add(node);
  }
  byId("shown").textContent = `${number(shown.size)} of ${counted(report.nodes.length, "node")}`;
}

function switchCard(suspect) {
  return element("div", "card bad", element("h3", "", suspect.message),
    facts([["Nodes", element("span", "name", suspect.hostlist)],
           ["Ports", element("span", "name", joined(suspect.ports, ", "))]]),
    element("p", "action", suspect.action));
}

function findingRow(finding) {
  const part = joined([finding.pci, finding.serial && `serial ${finding.serial}`,
                       farEnd(finding) && `cabled to ${farEnd(finding)}`], ", ");
  return element("tr", "", element("td", "tight", badge(finding.severity)),
    element("td", "", element("span", "name", `${finding.node} ${finding.subject}`),
            element("div", "faint", part)),
    element("td", "", `${finding.message} [${finding.code}]`, element("div", "action", finding.action)));
}

function reasonRow(group) {
  return element("tr", "", element("td", "name", group.hostlist),
                 element("td", "name", group.ports ? joined(group.ports, ", ") : "all"),
                 element("td", "", group.reason));
}

function fill(section, id, items, makeRow) {
  byId(section).hidden = !items.length;
  for (const item of items) byId(id).append(makeRow(item));
}

const portCount = Object.values(report.counts).reduce((sum, count) => sum + count, 0);
const badCount = portCount - report.counts.passed - report.counts.not_tested;

function headline() {
  if (badCount) return `${number(badCount)} of ${counted(portCount, "port")} did badly`;
  if (report.verdict !== "fit") return "Not everything was tested";
  return `All ${number(report.counts.passed)} tested ports passed`;
}

byId("time").textContent = clockTime(report.time);
byId("headline").append(badge(report.verdict), headline());
byId("totals").textContent = joined([
  `${counted(report.nodes.length, "node")}, ${counted(report.rounds, "round")}: ` +
  `${counted(report.counts.passed, "port")} passed`, report.reason], "; ") + ".";
fill("switches", "switches", report.switches, switchCard);
fill("faults", "findings", report.findings, findingRow);
fill("gaps", "untested", report.not_tested, reasonRow);
fill("unheard", "unrecorded", report.not_recorded, reasonRow);
for (let first = 0; first < Math.max(report.rails.length, 1); first += RAILS_ACROSS)
  byId("maps").append(mapTable(report.rails.slice(first, first + RAILS_ACROSS)));
legend([["good", "✓", "passed, with its best bandwidth and least loss"], ["bad", "✕", "at fault"],
        ["warn", "▲", "slow, or it or a partner is at fault"], ["unknown", "?", "not tested"]]);
byId("filter").addEventListener("input", applyFilter);
applyFilter();
reveal(`Ripstop probe: ${headline()}`);
