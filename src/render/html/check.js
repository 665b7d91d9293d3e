// The page of `ripstop fleet check`: what is wrong, a map of nodes by rails, and then the past.
function switchCard(suspect) {
  return element("div", "card bad", element("h3", "", badge("switch", "bad"), " ", suspect.message),
    facts([["Nodes", nodesLink(suspect.hostlist)], ["Since", clockTime(suspect.since)]]),
    element("p", "action", suspect.action));
}

function groupRow(group) {
  return linkedRow(element("td", "", badge(group.verdict)), element("td", "", nodesLink(group.hostlist)),
                   element("td", "name wide", unbroken(group.summary ?? "")));
}

function markRow(group) {
  return linkedRow(element("td", "", markBadge(group.mark)), element("td", "", nodesLink(group.hostlist)),
                   element("td", "wide", group.summary));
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
startHistory();
startMap();
reveal(`Ripstop: ${headline()}`);
