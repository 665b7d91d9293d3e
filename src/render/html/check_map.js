// The map of nodes by rails, and the detail of the selected node. On a wide screen the detail is
// beside the map. On a narrow one it opens under the node's row.
const MOST_RAILS = 48;
const RAILS_WITH_TEXT = 12; // on paper, more rails than this leave room only for their signs
const ROWS_A_PAGE = 128;
const narrow = matchMedia("screen and (max-width: 1000px)");

// The rails that most nodes have, so that one unusual node cannot displace the common rails.
function commonRails() {
  const counts = new Map();
  for (const node of report.nodes)
    for (const name of node.rails.keys()) counts.set(name, (counts.get(name) ?? 0) + 1);
  return [...counts].sort((a, b) => b[1] - a[1]).slice(0, MOST_RAILS).map(([name]) => name)
    .sort(naturally);
}

const rails = commonRails();
const hasGpuFaults = nodes.some((node) => faultsOf(node).some(isOfGpu));
const columns = [...hasGpuFaults ? ["GPUs"] : [], "Other", ...rails];
const chosenVerdicts = new Set();
const detail = byId("detail"), detailRow = element("tr", "opened", element("td"));
let shown = nodes, selected = nodes[0];

function touches(finding, rail) {
  const device = rail.replace(/:\d+$/, "");
  if (/^[^:]+:\d+$/.test(textOf(finding.subject))) return finding.subject === rail;
  return [finding.subject, finding.device, ...listOf(finding.affects)].includes(device);
}

function cell(tone, text, title) {
  return titled(element("td", `rail ${tone}`, SIGNS[tone],
                        given(text) && element("span", "", ` ${text}`)), title);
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

// The worst fault in words. It stays beside the name when its own column is out of view.
function worstFault(node) {
  const faults = faultsOf(node);
  const worst = faults.find((finding) => finding.severity === "critical") ?? faults[0];
  if (!worst) return node.verdict === "unknown" && element("div", "fault unknown", node.reason);
  return element("div", `fault ${toneOf(worst.severity)}`,
    unbroken(joined([worst.code, worst.subject, faults.length > 1 && `+${faults.length - 1}`])));
}

function nodeRow(node) {
  const link = button("link name", node.node, () => {
    const closes = node === selected && detailRow.isConnected;
    select(node, !closes);
  });
  const name = element("th", "", titled(link, node.hostname ?? node.node), worstFault(node));
  const marks = marksOf(node).flatMap((mark) => [" ", titled(markBadge(mark), node.marks[mark])]);
  node.row = linkedRow(name, element("td", "state", badge(node.verdict), marks),
                       hasGpuFaults && countCell(node, true), countCell(node, false),
                       rails.map((rail) => railCell(node, rail)));
  name.scope = "row";
  node.row.setAttribute("aria-current", node === selected);
  return node.row;
}

// `node` is undefined if none matches. `open` matters only on a narrow screen.
function select(node, open) {
  selected?.row?.setAttribute("aria-current", false);
  selected = node;
  node?.row?.setAttribute("aria-current", true);
  detail.replaceChildren(!node ? "No node matches." :
    element("div", "", nodeDetail(node), outagesList(node), partsList(node, byId("filter").value)));
  detail.hidden = narrow.matches && Boolean(node) && !open;
  if (narrow.matches && open) {
    detailRow.cells[0].append(detail);
    node.row.after(detailRow);
    detailRow.scrollIntoView({block: "nearest"});
    node.row.scrollIntoView({block: "nearest"});
  } else {
    byId("split").append(detail);
    detailRow.remove();
  }
}

function showNodes() {
  const typed = byId("filter").value.trim(), matches = nodeFilter(typed);
  const brief = typed.length > LONG_HOSTLIST ? `${typed.slice(0, LONG_HOSTLIST)}…` : typed;
  const choice = joined([brief, ...chosenVerdicts], ", ");
  shown = nodes.filter((node) => matches(node) &&
                                 (!chosenVerdicts.size || chosenVerdicts.has(node.verdict)));
  showRows("nodes", shown, ROWS_A_PAGE, nodeRow);
  select(shown.includes(selected) ? selected : shown[0], false);
  for (const chip of byId("verdicts").children)
    chip.setAttribute("aria-pressed", chosenVerdicts.has(chip.value));
  byId("shown").textContent = `${number(shown.length)} of ${counted(nodes.length, "node")}`;
  for (const note of document.querySelectorAll(".filtered")) {
    note.hidden = !choice;
    note.replaceChildren(element("span", "", `Only the nodes that match "${choice}". `),
                         button("chip", "Show all", () => showAll(note)));
  }
  showHistory(shown);
}

function setFilter(text) {
  byId("filter").value = text;
  chosenVerdicts.clear();
  showNodes();
}

// The button that was pressed disappears, so the focus goes to its section's heading.
function showAll(note) {
  setFilter("");
  note.closest("section").querySelector("h2").focus();
}

// Selects the first node of a host list. The filter changes only if its row is not enough.
function openNodes(hostlist) {
  const listed = nodes.filter(nodeFilter(hostlist));
  if (listed.length !== 1 || !listed[0].row?.isConnected) setFilter(hostlist);
  byId("map").scrollIntoView();
  listed[0]?.row.querySelector("button").focus();
  select(listed[0], listed.length > 0);
}

function verdictChip(word) {
  const label = `${SIGNS[toneOf(word)]} ${number(report.counts[word])} ${word}`;
  const chip = button("chip", label, () => {
    if (!chosenVerdicts.delete(word)) chosenVerdicts.add(word);
    showNodes();
  });
  chip.value = word;
  return chip;
}

// Paper has no selection, so it gets the detail of every node that is not fit.
function printDetails(printing) {
  const unwell = printing ? shown.filter((node) => node.verdict !== "fit") : [];
  byId("printed").hidden = !unwell.length;
  byId("details").replaceChildren();
  for (const node of unwell) byId("details").append(nodeDetail(node));
}

// ":1" is hidden where every rail ends in it, so that eight rails fit beside long names.
function columnHead(name) {
  const short = name.endsWith(":1") && rails.every((rail) => rail.endsWith(":1"));
  return element("th", "rail", short ? [name.slice(0, -2), element("span", "unsaid", ":1")] : name);
}

function startMap() {
  byId("verdicts").append(...VERDICTS.filter((word) => report.counts[word]).map(verdictChip));
  byId("rails").append(element("th", "", "Node"), element("th", "", "Verdict"),
                       ...columns.map(columnHead));
  byId("map").classList.toggle("many-rails", rails.length > RAILS_WITH_TEXT);
  detailRow.cells[0].colSpan = columns.length + 2;
  legend([["good", "✓", "active, in Gb/s"], ["bad", "✕", "critical"], ["warn", "▲", "warning"],
          ["unknown", "?", "not known"], ["quiet", "·", "not active, and no fault"]]);
  byId("filter").addEventListener("input", showNodes);
  narrow.addEventListener("change", () => select(selected, false));
  onPrint(printDetails);
  showNodes();
}
