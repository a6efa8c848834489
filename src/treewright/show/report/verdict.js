// The model's answer to the form's case, in words: what it is, how sure, and how the case got there.

const MOST_CLASSES_LISTED = 8, MOST_ENDS_LISTED = 10, MOST_STEPS_LISTED = 40;

const noteOf = (...parts) => make("p", { class: "note" }, ...parts);

// `member` is the position of the tree or rule set that the page shows. `nodes` and `rules` are that one's.
function verdictOn(outcome, values, member, nodes, rules) {
  const { answer, members } = outcome, { isNumeric, voting } = REPORT.model, view = REPORT.views[member];
  const words = isNumeric ? numberText(answer) : REPORT.classes[answer];
  const lines = [make("p", {}, `${REPORT.target}: `, make("strong", { id: "answer", "data-value": answer }, words))];
  if (!isNumeric) lines.push(...probabilitiesOf(outcome));
  const unusual = REPORT.columns.filter((column) => isUnusual(column, values.get(column.index))).map((column) => column.name);
  if (unusual.length) {
    const remark = `Outside the usual range: ${unusual.join(", ")}. The model saw few such rows or none, so check the value.`;
    lines.push(make("p", { class: "unusual" }, remark));
  }
  if (voting) lines.push(make("p", {}, `This combines ${count(members.length)} votes. Here is just one, that of ${view.name}.`));
  lines.push(...(nodes ? pathOf(members[member], nodes, values) : rulesMet(members[member], view, rules)));
  return [...lines, noteOf("The columns that were looked at are in bold.")];
}

// As in the tree, a number of four digits has no comma, since it may be a year.
function numberText(value) {
  return `${Number(value.toPrecision(REPORT.digits))}`.replace(/^(-?)(\d{5,})/, (_, sign, whole) => sign + count(BigInt(whole)));
}

function probabilitiesOf({ answer, probabilities }) {
  const ranked = [...probabilities.entries()].filter(([, share]) => share > 0).sort((a, b) => b[1] - a[1]);
  const line = ([label, share], rank) => {
    const bar = make("span", { class: "bar", "--share": share });
    const row = make("tr", { "data-value": share }, make("td", {}, REPORT.classes[label]), make("td", {}, bar, percent(share)));
    row.hidden = rank >= MOST_CLASSES_LISTED;
    return row;
  };
  const isOutweighed = probabilities[answer] < ranked[0][1] - 1e-9 && REPORT.model.members[0].costs;
  const why = isOutweighed && noteOf("This answer is not the likeliest, but has the least expected cost.");
  return [make("table", { "aria-label": "Probabilities" }, ...ranked.map(line)), why];
}

// The tests on the way to the node that has the largest share of the case.
function pathOf({ reached, ends }, nodes, values) {
  if (!ends.length) return [make("p", {}, "The case is shared among so many nodes that none counts.")];
  const ranked = ends.toSorted((a, b) => reached.get(b) - reached.get(a)).map((index) => nodes[index]), [end] = ranked;
  const unknown = new Set(REPORT.columns.filter((column) => Number.isNaN(values.get(column.index))).map((column) => column.name));
  const words = (node) => {
    const column = phrase(node.parent.column), isDetour = unknown.has(column) && !phrase(node.condition).endsWith("missing");
    return isDetour ? `${column} is unknown, so the case goes on as if ${stepTo(node)}` : stepTo(node);
  };
  const steps = pathTo(end).slice(1), listed = steps.slice(-MOST_STEPS_LISTED);
  const link = (node) => linkTo("node", node.number, `${node.nBranches ? "node" : "leaf"} ${node.number}`);
  const start = ends.length > 1 ? `The case is shared among ${count(ends.length)} leaves. The largest share, ${percent(reached.get(end.index))}, ends` : "The case ends";
  const rule = end.nBranches ? [] : [" (see ", linkTo("rule", end.number, "its rule"), ")"];
  const others = ranked.slice(1, MOST_ENDS_LISTED).map(link), more = ends.length > MOST_ENDS_LISTED ? " and more" : "";
  return [
    make("p", {}, `${start} at `, link(end), ...rule, steps.length ? ", by this path:" : "."),
    steps.length && make("ol", { id: "path", start: steps.length - listed.length + 1 }, ...listed.map((node) => make("li", {}, words(node)))),
    others.length && make("p", {}, "Other shares end at ", ...separated(others, ", "), `${more}.`),
  ];
}

function rulesMet({ ends }, view, rules) {
  const numbers = ends.map((index) => view.numbers[index]), answers = view.rules.columns.findIndex((column) => column.name === "answer");
  const item = (number) => {
    const { texts } = rules.find((row) => row.number === number), answer = texts[answers];
    if (!number) return make("li", {}, "No other rule applies, so ", linkTo("rule", number, "the default rule"), ` gives ${answer}.`);
    return make("li", {}, linkTo("rule", number, `Rule ${number}`), `: if ${texts[1]}, then ${answer}.`);
  };
  const more = numbers.length > MOST_ENDS_LISTED ? ` The first ${MOST_ENDS_LISTED} are:` : "";
  const lead = numbers.length > 1 && make("p", {}, `The case meets ${count(numbers.length)} rules, which vote.${more}`);
  return [lead, make("ul", { id: "path" }, ...numbers.slice(0, MOST_ENDS_LISTED).map(item))];
}
