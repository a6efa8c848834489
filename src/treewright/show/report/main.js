// Ties the parts together: the form's answer lights its path and its rules, links lead from part to part, and printing
// unfolds everything.

const treeView = REPORT.views[0].tree && new TreeView(), rulesView = new RulesView();
const listings = Object.entries(REPORT.listings).map(([id, columns]) => {
  const view = new TableView(id);
  view.show(columns, treeView ? "node" : "rule");
  return view;
});
let shown = 0;

function highlight(outcome) {
  const { reached, ends } = outcome?.members[shown] ?? { reached: new Map(), ends: [] };
  treeView?.highlight(reached);
  rulesView.highlight(ends.map((index) => REPORT.views[shown].numbers[index]));
}

function showMember(position) {
  shown = position;
  const { name, tree, rules } = REPORT.views[shown];
  treeView?.show(tree);
  rulesView.showRules(rules, Boolean(tree));
  if (byId("member")) byId("member-name").textContent = name;
}

// A notebook's frame takes the notebook's address as its base, so the browser cannot be left to follow a link.
function follow(event) {
  const id = event.target.closest("a")?.getAttribute("href").slice(1);
  if (!id) return;
  event.preventDefault();
  // This is what lets Back return to where the link was.
  if (window === top) history.pushState(null, "", `#${id}`);
  const [, kind, number] = /^(node|rule)-(\d+)$/.exec(id) ?? [];
  if (kind) return (kind === "node" ? treeView : rulesView).reveal(Number(number));
  byId(id).scrollIntoView();
  byId(id).tabIndex = -1;
  byId(id).focus({ preventScroll: true });
}

function unfoldForPrint() {
  // Some browsers announce a printing twice.
  if (onafterprint) return;
  const undoings = [rulesView, ...listings].map((view) => view.unfold());
  if (treeView) fill(byId("printed-tree"), new PrintedTree(treeView.nodes, treeView.reached).figures());
  onafterprint = () => {
    for (const undo of undoings) undo();
    onafterprint = null;
  };
}

showMember(0);
const caseForm = new CaseForm(highlight, (outcome, values) => verdictOn(outcome, values, shown, treeView?.nodes, rulesView.rows));
if (byId("member")) {
  byId("member").onchange = (event) => {
    showMember(event.target.selectedIndex);
    if (byId("answer")) caseForm.answer();
  };
}
document.body.onclick = follow;
onbeforeprint = unfoldForPrint;
