// What `predict` does, for one case. A value is a number, a position among its column's levels, or NaN if unknown.
// This follows model/predict.py, firing.py, forest.py and boosted.py, and the tests hold it to their answers.

const sum = (figures) => figures.reduce((a, b) => a + b, 0);
const scaled = (figures) => {
  const whole = sum(figures);
  return figures.map((figure) => figure / whole);
};
const most = (figures) => figures.reduce((a, b) => Math.max(a, b));
const least = (figures) => figures.reduce((a, b) => Math.min(a, b));
const noVotes = (model) => new Array(model.nClasses).fill(0);

function firstBest(scores, favourite = 0) {
  const enough = most(scores) * (1 - CODES.TOLERANCE);
  return scores[favourite] >= enough ? favourite : scores.findIndex((score) => score >= enough);
}

function branchOf(test, value) {
  const mirrored = test.mirrored ?? 0;
  if (Number.isNaN(value)) return test.kind === CODES.PRESENCE ? 1 ^ mirrored : CODES.NO_BRANCH;
  if (test.kind === CODES.VALUES) return value;
  if (test.kind === CODES.GROUPS) return test.groups[value];
  if (test.kind === CODES.PRESENCE) return mirrored;
  if (value === -Infinity && test.hasNotApplicable) return CODES.NOT_APPLICABLE_BRANCH;
  return Number(value > test.threshold) ^ mirrored;
}

function route(test, valueOf) {
  const value = valueOf(test.column);
  if (test.lower < value && value < test.upper) return CODES.BETWEEN;
  for (const each of [test, ...(test.surrogates ?? [])]) {
    const branch = branchOf(each, valueOf(each.column));
    if (branch !== CODES.NO_BRANCH) return branch;
  }
  return test.unknown;
}

function lowShare({ lower, threshold, upper }, value) {
  if (value <= threshold) return 1 - (value - lower) / (threshold - lower) / 2;
  return (upper - value) / (upper - threshold) / 2;
}

// The nodes that a share of the case goes on to, each with its share.
function onward(tree, index, share, branch, valueOf) {
  const test = tree.tests[index], value = valueOf(test.column);
  const isKept = ([, part]) => part >= CODES.C50_LEAST_SHARE;
  if (branch === CODES.BETWEEN) {
    const low = lowShare(test, value);
    return [[test.first, share * low], [test.first + 1, share * (1 - low)]].filter(isKept);
  }
  if (branch >= 0) {
    const dropsSmall = tree.followsC50 && test.kind === CODES.THRESHOLD && value > -Infinity;
    return [[test.first + branch, share]].filter((next) => !dropsSmall || isKept(next));
  }
  return test.weights
    .map((weight, child) => [test.first + child, (share * weight) / test.weight])
    .filter((_, child) => test.weights[child] > (tree.followsC50 ? CODES.C50_LEAST_WEIGHT : 0));
}

function askTree(model, tree, valueOf) {
  const reached = new Map([[0, 1]]), ends = [], votes = noVotes(model);
  const add = (index, share) => {
    for (const [label, output] of tree.outputs[tree.outputOf[index]]) votes[label] += share * output;
  };
  for (const [index, share] of reached) {
    const branch = tree.tests[index] ? route(tree.tests[index], valueOf) : CODES.STAYS;
    if (branch === CODES.STAYS) {
      ends.push(index);
      add(index, share);
    } else {
      for (const [child, part] of onward(tree, index, share, branch, valueOf)) reached.set(child, part);
    }
  }
  if (model.isNumeric) return { answer: votes[0], probabilities: votes, reached, ends };
  let answer = firstBest(votes), confidence = most(votes);
  if (tree.costs) {
    const expected = votes.map((_, predicted) => sum(votes.map((vote, truth) => vote * tree.costs[truth][predicted])));
    const lowest = least(expected);
    answer = expected.findIndex((cost) => cost <= lowest * (1 + CODES.TOLERANCE));
    confidence = 1 - lowest / (sum(expected) || 1);
  }
  if (!sum(votes)) add(0, 1);
  return { answer, confidence, probabilities: scaled(votes), reached, ends };
}

function meets([, kind, threshold, levels, orMissing], value) {
  if (kind === CODES.IS_KNOWN) return !Number.isNaN(value);
  if (Number.isNaN(value)) return kind === CODES.IS_MISSING || orMissing;
  if (kind === CODES.AT_MOST) return value <= threshold;
  if (kind === CODES.ABOVE) return value > threshold;
  if (kind === CODES.AMONG) return levels.includes(value);
  if (kind === CODES.NOT_APPLICABLE) return value === -Infinity;
  return kind === CODES.APPLICABLE_AT_MOST && value <= threshold && value > -Infinity;
}

function askRules(model, set, valueOf) {
  const isMet = (rule) => rule.conditions.every((condition) => meets(condition, valueOf(condition[0])));
  const last = set.rules.length - 1;
  let decider = last, probabilities, ends = [];
  if (set.narrowestLast) {
    const votes = noVotes(model);
    ends = set.narrowestLast.filter((index) => isMet(set.rules[index]));
    for (const index of ends) votes[set.rules[index].label] += set.rules[index].confidence;
    const winner = firstBest(votes, set.rules[last].label);
    decider = ends.findLast((index) => set.rules[index].label === winner) ?? last;
    probabilities = scaled(sum(votes) ? votes : set.classTotals);
  } else {
    decider = set.rules.findIndex(isMet);
    probabilities = set.rules[decider].probabilities;
  }
  const { label, confidence } = set.rules[decider];
  ends = ends.length ? ends.sort((a, b) => a - b) : [decider];
  return { answer: label, confidence, probabilities, reached: new Map(), ends };
}

// `used` are the columns that were looked at, and `members` what each tree or rule set said.
function predict(model, values) {
  const used = new Set();
  const valueOf = (column) => {
    used.add(column);
    return values.get(column);
  };
  const members = model.members.map((member) => (member.rules ? askRules : askTree)(model, member, valueOf));
  let { answer, probabilities } = members[0];
  if (model.voting === "mean") {
    probabilities = noVotes(model).map((_, label) => sum(members.map((one) => one.probabilities[label])) / members.length);
    answer = model.isNumeric ? probabilities[0] : firstBest(probabilities);
  } else if (model.voting === "confidence") {
    const votes = noVotes(model);
    for (const one of members) votes[one.answer] += one.confidence;
    answer = firstBest(votes, model.favourite);
    const seen = votes.map((vote, label) => (model.seen[label] ? vote : 0));
    probabilities = scaled(sum(seen) ? seen : model.classTotals);
  }
  return { answer, probabilities, used, members };
}
