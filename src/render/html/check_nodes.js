// The nodes of the report, and the small pieces that every section of the page shows them with.
const VERDICTS = ["unfit", "unknown", "degraded", "fit"];
const LONG_HOSTLIST = 120; // characters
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

const naturally = new Intl.Collator("en", {numeric: true}).compare;
const keyOf = (...values) => JSON.stringify(values);

for (const node of report.nodes) {
  node.rails = new Map(listOf(node.rails).map(([name, state, rate]) => [name, {state, rate}]));
  node.outages = [];
  node.formerSerials = []; // of the parts that had those outages
}
const nodes = VERDICTS.flatMap((word) => report.nodes.filter((node) => node.verdict === word)
  .sort((a, b) => Math.sign(marksOf(b).length) - Math.sign(marksOf(a).length)));
const nodesByName = new Map(nodes.map((node) => [node.node, node]));

// A line may break after a space or a comma. It breaks inside a name only if that is wider than it.
function unbroken(text) {
  return textOf(text).split(/( )|(?<=,)(?! )/).filter(given)
    .map((piece) => piece === " " ? piece : element("span", "whole", piece));
}

// A link that shows the nodes of a host list in the map. Only paper gets the whole of a long list.
function nodesLink(hostlist) {
  const cut = hostlist.indexOf(",", LONG_HOSTLIST) + 1;
  const label = !cut ? unbroken(hostlist) : [
    ...unbroken(hostlist.slice(0, cut)), element("span", "on-paper", hostlist.slice(cut)),
    element("span", "whole on-screen", `… ${counted(expandHostlist(hostlist).length, "node")} in all`)];
  return button("link name", label, () => openNodes(hostlist));
}

// Lets a click anywhere in the row follow its link, unless the click ended a selection of text.
function linkedRow(...cells) {
  const row = element("tr", "linked", ...cells);
  row.addEventListener("click", (click) => {
    if (!click.target.closest("button") && getSelection().isCollapsed)
      row.querySelector("button")?.click();
  });
  return row;
}
