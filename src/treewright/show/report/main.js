// Ties the parts together: the form's answer lights a path in the tree and its lines among the rules.

const treeView = new TreeView(), rulesView = new RulesView();
let shown = 0, lastOutcome = null;

function highlight(outcome) {
  lastOutcome = outcome;
  const { reached, ends } = outcome?.members[shown] ?? { reached: new Map(), ends: [] };
  treeView.highlight(reached);
  rulesView.highlight(ends.map((index) => REPORT.views[shown].numbers[index]));
}

function showMember(position) {
  shown = position;
  treeView.show(REPORT.views[shown].tree);
  rulesView.show(REPORT.views[shown].rules);
  if (lastOutcome) highlight(lastOutcome);
}

fill(byId("member"), REPORT.views.map((view, position) => make("option", { value: position }, view.name)));
byId("member").onchange = (event) => showMember(Number(event.target.value));
byId("member-choice").hidden = !REPORT.isEnsemble;
showMember(0);
new CaseForm(highlight);
