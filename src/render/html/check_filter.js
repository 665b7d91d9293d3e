// Which nodes the words of the filter choose. A node must be in one of the host lists, have one of
// the verdicts, and have every other word somewhere in its text.
const MOST_NAMES = 200000; // that a host list may stand for

function rangeNumbers(ranges) {
  const numbers = [];
  for (const range of ranges.split(",")) {
    const [first, last = first] = range.split("-");
    for (let i = 0; i <= last - first && numbers.length <= MOST_NAMES; i++)
      numbers.push(String(Number(first) + i).padStart(first.length, "0"));
  }
  return numbers;
}

// The names of a host list such as gpu[001-004,009],login1, or none if there are too many.
function expandHostlist(list) {
  const all = [];
  for (const pattern of list.match(/(?:\[[^\]]*\]|[^,])+/g) ?? []) {
    let names = [""];
    for (const [i, piece] of pattern.split(/\[(\d[\d,-]*)\]/).entries()) {
      const endings = i % 2 ? rangeNumbers(piece) : [piece];
      if (all.length + names.length * endings.length > MOST_NAMES) return [];
      names = names.flatMap((name) => endings.map((ending) => name + ending));
    }
    for (const name of names) all.push(name);
  }
  return all;
}

const namesOf = (node) => [node.node, node.hostname ?? node.node].map((name) => name.toLowerCase());
const knownNames = new Set(nodes.flatMap(namesOf));

function searchText(node) {
  const findings = node.findings.flatMap((finding) => [
    finding.code, finding.subject, finding.message, finding.serial, finding.uuid, finding.pci,
    farEnd(finding), ...listOf(finding.affects)]);
  // Not the names of healthy parts: every node has an mlx5_0.
  const parts = [...listOf(node.ports), ...listOf(node.gpus)].flatMap((part) => part.slice(1));
  const marks = marksOf(node).flatMap((mark) => [mark, labelOf(mark)]);
  return joined([node.node, node.hostname, node.reason, ...marks, ...findings, ...parts,
                 ...node.formerSerials]).toLowerCase();
}

function nodeFilter(typed) {
  const names = new Set(), verdicts = [], others = [];
  for (const word of typed.toLowerCase().split(/\s+/).filter(given)) {
    const listed = expandHostlist(word).filter((name) => knownNames.has(name));
    if (VERDICTS.includes(word)) verdicts.push(word);
    else if (listed.length) listed.forEach((name) => names.add(name));
    else others.push(word.replace(/[,;]$/, ""));
  }
  return (node) => (!names.size || namesOf(node).some((name) => names.has(name))) &&
    (!verdicts.length || verdicts.includes(node.verdict)) &&
    others.every((word) => (node.text ??= searchText(node)).includes(word));
}

// A host list of these names, by the numbers that they end in.
function foldNames(names) {
  const runs = new Map();
  for (const name of [...names].sort(naturally)) {
    const [, head, digits] = name.match(/^(.*?)(\d{0,15})$/s);
    const key = keyOf(head, digits.length);
    if (!runs.has(key)) runs.set(key, {head, ranges: []});
    const {ranges} = runs.get(key), last = ranges.at(-1);
    if (last && Number(last.at(-1)) + 1 === Number(digits)) last[1] = digits;
    else ranges.push([digits]);
  }
  return [...runs.values()].map(({head, ranges}) => {
    const numbers = ranges.map((range) => range.join("-")).join(",");
    return head + (/\D/.test(numbers) ? `[${numbers}]` : numbers);
  }).join(",");
}
