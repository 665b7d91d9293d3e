// All that is known of one node: its findings, its outages and its parts.
const suspectsByFinding = new Map(report.switches.flatMap((suspect) =>
  suspect.findings.map(({node, code, subject}) => [keyOf(node, code, subject), suspect])));

// As finding_clears in src/model/clears.c: the command gets its arguments, quoted for a shell.
function howItClears({clears, code, subject}) {
  if (typeof clears !== "string") return clears;
  const name = String(subject ?? "");
  const quoted = /^[\w.:/@-]*$/.test(name) ? name : `'${name.replaceAll("'", "'\\''")}'`;
  const last = name.startsWith("-") ? `-- ${quoted}` : quoted;
  return clears.replace(/ripstop clear|ripstop report --ok$/, (command) =>
    command.endsWith("clear") ? `${command} ${code} ${last}` : `${command} ${last}`);
}

function findingCard(node, finding) {
  const suspect = suspectsByFinding.get(keyOf(node.node, finding.code, finding.subject));
  return element("div", `card ${toneOf(finding.severity)}`,
    element("h3", "", badge(finding.severity), " ", joined([finding.code, finding.subject])),
    element("p", "", finding.message),
    facts([["Expected", finding.expected], ["Observed", finding.observed],
           ["Since", finding.since && clockTime(finding.since)], ["PCI", finding.pci],
           ["Serial", finding.serial], ["UUID", finding.uuid], ["Far end", farEnd(finding)],
           ["Affects", joined(listOf(finding.affects), ", ")],
           ["Jobs", joined(listOf(finding.jobs), ", ")], ["Clears", howItClears(finding)],
           ["Repair", finding.repair]]),
    element("p", "action", suspect ? suspect.action : finding.action));
}

function nodeDetail(node) {
  return element("div", "node",
    element("h3", "", element("span", "name", node.node), " ", badge(node.verdict)),
    facts([["Host name", node.hostname !== node.node && node.hostname], ["Note", node.reason],
           ...marksOf(node).map((mark) => [markBadge(mark), node.marks[mark]])]),
    node.findings.map((finding) => findingCard(node, finding)),
    node.verdict === "fit" && !node.findings.length && element("p", "faint", "No findings."));
}

const lines = (...texts) => texts.filter(given).map((text) => element("div", "", text));

function portFact(node, [name, serial, cable, ...far]) {
  const port = node.rails.get(name);
  const state = port?.state === "ACTIVE" && given(port.rate) ? `active, ${port.rate} Gb/s` :
    port?.state?.toLowerCase();
  return [name, lines(state, serial && `adapter ${serial}`, cable && `cable ${cable}`,
                      far[0] && `to ${joined(far, " port ")}`)];
}

// The list is closed, except for the parts that the filter names by a serial number or a switch.
function partsList(node, typed) {
  const words = typed.toLowerCase().split(/\s+/).filter((word) => word.length > 3);
  const named = (part) => words.some((word) => joined(part.slice(1)).toLowerCase().includes(word));
  const list = (chosen) => facts([
    ...listOf(node.ports).filter(chosen).map((port) => portFact(node, port)),
    ...listOf(node.gpus).filter(chosen)
      .map(([pci, serial, uuid]) => [pci, lines(joined(["GPU", serial]), uuid)])]);
  const parts = [...listOf(node.ports), ...listOf(node.gpus)];
  return parts.length > 0 && [
    parts.some(named) && element("div", "card quiet", element("h3", "", "Matches the filter"), list(named)),
    element("details", "", element("summary", "", "Ports, GPUs and serial numbers"), list(() => true))];
}
