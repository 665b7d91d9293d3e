// The page of `ripstop fleet check`: what is wrong, then a map of nodes by rails.
const VERDICTS = ["unfit", "unknown", "degraded", "fit"];
const MOST_RAILS = 48;
// Each mark's label and tone. The marks that are left out would only repeat the verdict.
const MARKS = new Map(Object.entries({
  takes_jobs: ["takes jobs", "bad"], cannot_enforce: ["cannot enforce", "bad"],
  bouncing: ["bouncing", "warn"], out: ["out", "warn"], out_by_other: ["out by another", "quiet"],
  would_be_out: ["would be out", "quiet"], would_be_blocked: ["would be blocked", "warn"],
  maintenance: ["maintenance", "quiet"], no_spec: ["no spec", "warn"],
}));

const marksOf = (node) => [...MARKS.keys()].filter((mark) => mark in node.marks);
const labelOf = (mark) => MARKS.get(mark)[0];
const markBadge = (mark) => badge(...MARKS.get(mark));

const faultsOf = (node) => node.findings.filter((finding) => finding.severity !== "info");
const isOfGpu = (finding) => Boolean(finding.uuid) || /^(gpu|nvlink|nvswitch)_/.test(finding.code);
const farEnd = (finding) =>
  joined([finding.far_end?.switch ?? finding.far_end?.id, finding.far_end?.port], " port ");

function searchText(node) {
  const findings = node.findings.flatMap((finding) => [
    finding.code, finding.subject, finding.message, finding.serial, finding.uuid, finding.pci,
    farEnd(finding), ...listOf(finding.affects)]);
  return joined([node.node, node.hostname, node.reason, ...marksOf(node).map(labelOf), ...findings])
    .toLowerCase();
}

// The rails that most nodes have, so that one unusual node cannot displace the common rails.
function commonRails() {
  const counts = new Map();
  for (const node of report.nodes)
    for (const name of node.rails.keys()) counts.set(name, (counts.get(name) ?? 0) + 1);
  return [...counts].sort((a, b) => b[1] - a[1]).slice(0, MOST_RAILS).map(([name]) => name)
    .sort(new Intl.Collator("en", {numeric: true}).compare);
}

for (const node of report.nodes) {
  node.rails = new Map(listOf(node.rails).map(([name, state, rate]) => [name, {state, rate}]));
  node.text = searchText(node);
}
const rails = commonRails();
const hasGpuFaults = report.nodes.some((node) => faultsOf(node).some(isOfGpu));
const nodes = VERDICTS.flatMap((word) => report.nodes.filter((node) => node.verdict === word)
  .sort((a, b) => Math.sign(marksOf(b).length) - Math.sign(marksOf(a).length)));
const chosenVerdicts = new Set();
let selected = nodes[0];

function touches(finding, rail) {
  const device = rail.replace(/:\d+$/, "");
  if (/^[^:]+:\d+$/.test(textOf(finding.subject))) return finding.subject === rail;
  return [finding.subject, finding.device, ...listOf(finding.affects)].includes(device);
}

function cell(tone, text, title) {
  return titled(element("td", `rail ${tone}`, joined([SIGNS[tone], text])), title);
}

function faultCell(faults, text) {
  const tone = faults.some((finding) => finding.severity === "critical") ? "bad" : "warn";
  return cell(tone, text, joined(faults.map((f) => joined([f.code, f.message], ": ")), "; "));
}

function railCell(node, rail) {
  const faults = faultsOf(node).filter((finding) => touches(finding, rail));
  const port = node.rails.get(rail), active = port?.state === "ACTIVE";
  const text = active ? port.rate : port?.state?.toLowerCase();
  if (faults.length) return faultCell(faults, text);
  if (node.verdict === "unknown" || (port && !port.state))
    return cell("unknown", "", `${rail} is not known`);
  if (!port) return titled(element("td", "rail"), `no ${rail}`);
  return cell(active ? "good" : "quiet", text, `${rail} is ${port.state}`);
}

// One cell for the node's faults that are on no rail: those of its GPUs, or all the others.
function countCell(node, ofGpus) {
  const faults = faultsOf(node).filter((finding) => isOfGpu(finding) === ofGpus &&
                                                    !rails.some((rail) => touches(finding, rail)));
  if (faults.length) return faultCell(faults, faults.length);
  return node.verdict === "unknown" ? cell("unknown", "", "not known") : cell("good", "", "no fault");
}

function nodeRow(node) {
  const name = titled(element("th", "", element("button", "link name", node.node)),
                      node.hostname ?? node.node);
  const marks = marksOf(node).flatMap((mark) => [" ", titled(markBadge(mark), node.marks[mark])]);
  const row = element("tr", "", name, element("td", "", badge(node.verdict), marks),
                      rails.map((rail) => railCell(node, rail)),
                      hasGpuFaults && countCell(node, true), countCell(node, false));
  name.scope = "row";
  row.setAttribute("aria-current", node === selected);
  row.addEventListener("click", () => {
    for (const other of byId("nodes").rows) other.setAttribute("aria-current", other === row);
    showDetail(node);
  });
  return row;
}

function findingCard(node, finding) {
  const suspect = report.switches.find((s) => s.nodes.includes(node.node) &&
                                              s.rails.some((rail) => touches(finding, rail)));
  return element("div", `card ${toneOf(finding.severity)}`,
    element("h3", "", badge(finding.severity), " ", joined([finding.code, finding.subject])),
    element("p", "", finding.message),
    facts([["Expected", finding.expected], ["Observed", finding.observed],
           ["Since", finding.since && clockTime(finding.since)], ["PCI", finding.pci],
           ["Serial", finding.serial], ["UUID", finding.uuid], ["Far end", farEnd(finding)],
           ["Affects", joined(listOf(finding.affects), ", ")],
           ["Jobs", joined(listOf(finding.jobs), ", ")], ["Clears", finding.clears],
           ["Repair", finding.repair]]),
    element("p", "action", suspect ? suspect.action : finding.action));
}

function showDetail(node) {
  selected = node;
  byId("detail").replaceChildren(!node ? "No node matches." : element("div", "",
    element("h3", "", element("span", "name", node.node), " ", badge(node.verdict)),
    facts([["Host name", node.hostname !== node.node && node.hostname], ["Note", node.reason],
           ...marksOf(node).map((mark) => [markBadge(mark), node.marks[mark]])]),
    node.findings.map((finding) => findingCard(node, finding)),
    node.verdict === "fit" && !node.findings.length && element("p", "faint", "No findings.")));
}

function showNodes() {
  const matches = typedFilter();
  const shown = nodes.filter((node) => matches(node.text) &&
                                       (!chosenVerdicts.size || chosenVerdicts.has(node.verdict)));
  showDetail(shown.includes(selected) ? selected : shown[0]);
  showRows("nodes", shown, 128, nodeRow);
  byId("shown").textContent = `${number(shown.length)} of ${counted(nodes.length, "node")}`;
}

function verdictChip(word) {
  const label = `${SIGNS[toneOf(word)]} ${number(report.counts[word])} ${word}`;
  const chip = button("chip", label, () => {
    if (!chosenVerdicts.delete(word)) chosenVerdicts.add(word);
    chip.setAttribute("aria-pressed", chosenVerdicts.has(word));
    showNodes();
  });
  chip.setAttribute("aria-pressed", false);
  return chip;
}

function switchCard(suspect) {
  return element("div", "card bad", element("h3", "", badge("switch", "bad"), " ", suspect.message),
    facts([["Nodes", element("span", "name", suspect.hostlist)],
           ["Since", clockTime(suspect.since)]]),
    element("p", "action", suspect.action));
}

function groupRow(group) {
  return element("tr", "", element("td", "tight", badge(group.verdict)),
                 element("td", "name", group.hostlist), element("td", "name", group.summary));
}

function markRow(group) {
  return element("tr", "", element("td", "tight", markBadge(group.mark)),
                 element("td", "name", group.hostlist), element("td", "", group.summary));
}

// A node in maintenance needs attention only if it still takes jobs. A fit node needs it if it has
// a mark that is not "quiet".
function needsAttention(node) {
  if ("maintenance" in node.marks) return "takes_jobs" in node.marks;
  return node.verdict !== "fit" || marksOf(node).some((mark) => MARKS.get(mark)[1] !== "quiet");
}

function headline() {
  const unwell = nodes.filter(needsAttention).length, all = counted(nodes.length, "node");
  const planned = nodes.filter((node) => "maintenance" in node.marks).length;
  if (!unwell && planned)
    return `${number(planned)} of ${all} ${planned === 1 ? "is" : "are"} in maintenance`;
  if (!unwell) return nodes.length === 1 ? "The node is fit" : `All ${all} are fit`;
  return `${number(unwell)} of ${all} ${unwell === 1 ? "needs" : "need"} attention`;
}

const troubles = report.groups.filter((group) => group.verdict !== "fit");
byId("time").textContent = clockTime(report.time);
byId("headline").append(badge(report.verdict), headline());
byId("switches").append(...report.switches.map(switchCard));
byId("faults").hidden = !troubles.length;
showRows("groups", troubles, 12, groupRow);
const marked = report.marks.filter((group) => MARKS.has(group.mark));
byId("service").hidden = !marked.length;
showRows("marks", marked, 12, markRow);
byId("verdicts").append(...VERDICTS.filter((word) => report.counts[word]).map(verdictChip));
byId("rails").append(element("th", "", "Node"), element("th", "", "Verdict"),
                     ...[...rails, ...hasGpuFaults ? ["GPUs"] : [], "Other"]
                       .map((rail) => element("th", "rail", rail)));
legend([["good", "✓", "active, in Gb/s"], ["bad", "✕", "critical"], ["warn", "▲", "warning"],
        ["unknown", "?", "not known"], ["quiet", "·", "not active, and no fault"]]);
byId("filter").addEventListener("input", showNodes);
showNodes();
reveal(`Ripstop: ${headline()}`);
