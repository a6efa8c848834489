// What `predict` does, for one case. A value is a number, a position among its column's levels, or NaN if unknown.
// This runs the tables of model/lowering.py, and the tests hold it to Python's answers.

const sum = (figures) => figures.reduce((a, b) => a + b, 0);
const most = (figures) => figures.reduce((a, b) => Math.max(a, b));
const least = (figures) => figures.reduce((a, b) => Math.min(a, b));
const noVotes = (model) => model.seen.map(() => 0);

function firstBest(scores, favourite = 0) {
  const enough = most(scores) * (1 - CODES.TOLERANCE);
  return scores[favourite] >= enough ? favourite : scores.findIndex((score) => score >= enough);
}

// Each class's share of the votes. If rules voted, `surest` is the highest confidence among the winner's.
function sharesOf(model, votes, surest) {
  const counted = votes.map((vote, label) => (model.seen[label] ? vote : 0)), total = sum(counted);
  if (!total) return model.ifNoVotes;
  const shares = counted.map((vote) => vote / total), even = 1 / sum(model.seen.map(Number));
  if (surest === undefined || even === 1) return shares;
  return shares.map((share, label) => (model.seen[label] ? even + ((share - even) * (surest - even)) / (1 - even) : 0));
}

function route(tests, fallback, valueOf) {
  for (const [column, cuts, routes, ifUnknown] of tests) {
    const value = valueOf(column);
    const branch = Number.isNaN(value) ? ifUnknown : routes[cuts ? cuts.filter((cut) => value > cut).length : value];
    if (branch !== CODES.NO_BRANCH) return branch;
  }
  return fallback;
}

// The nodes that a share of the case goes on to, each with its share, or null if it ends here.
function onward(tree, index, share, valueOf) {
  const [weight, , first, nBranches, fallback, tests, leastShare, soft] = tree.rows[index];
  if (!tests) return null;
  const value = valueOf(tests[0][0]), isKept = ([, part]) => part >= leastShare;
  if (soft && soft[0] < value && value < soft[2]) {
    const [lower, cut, upper] = soft;
    const low = value <= cut ? 1 - (value - lower) / (cut - lower) / 2 : (upper - value) / (upper - cut) / 2;
    return [[first, share * low], [first + 1, share * (1 - low)]].filter(isKept);
  }
  const branch = route(tests, fallback, valueOf);
  if (branch === CODES.STAYS) return null;
  if (branch >= 0) return [[first + branch, share]].filter((next) => !(value > -Infinity) || isKept(next));
  return Array.from({ length: nBranches }, (_, child) => first + child)
    .filter((child) => tree.rows[child][0] > tree.least_weight)
    .map((child) => [child, (share * tree.rows[child][0]) / weight]);
}

function askTree(model, tree, valueOf) {
  const reached = new Map([[0, 1]]), ends = [], sums = [];
  for (const [index, share] of reached) {
    const next = onward(tree, index, share, valueOf);
    for (const [child, part] of next ?? []) reached.set(child, part);
    if (next) continue;
    ends.push(index);
    for (const [label, output] of tree.rows[index][1]) sums[label] = (sums[label] ?? 0) + share * output;
  }
  const votesFrom = (start) => model.seen.map((_, label) => sums[start + label] ?? 0);
  // With overrides, the votes that decide follow those of the probabilities.
  const shares = votesFrom(0), votes = sums.length > shares.length ? votesFrom(shares.length) : shares;
  if (model.isNumeric) return { answer: votes[0], probabilities: votes, reached, ends };
  let answer = firstBest(votes), confidence = most(votes);
  if (tree.costs) {
    const expected = tree.costs.map((costs) => sum(votes.map((vote, truth) => vote * costs[truth])));
    const lowest = least(expected);
    answer = expected.findIndex((cost) => cost <= lowest * (1 + CODES.TOLERANCE));
    confidence = 1 - lowest / (sum(expected) || 1);
  }
  return { answer, confidence, probabilities: sharesOf(model, shares), reached, ends };
}

function meets([column, ifUnknown, above, upTo, levels], valueOf) {
  const value = valueOf(column);
  if (Number.isNaN(value)) return ifUnknown;
  return levels ? levels.includes(value) : (above === null || value > above) && value <= upTo;
}

function askRules(model, { rows, voters }, valueOf) {
  const rules = rows.map(([conditions, label, confidence, shares]) => ({ conditions, label, confidence, shares }));
  const isMet = (rule) => rule.conditions.every((condition) => meets(condition, valueOf));
  const last = rules.length - 1;
  let decider, probabilities, ends = [];
  if (voters) {
    const votes = noVotes(model);
    ends = voters.filter((index) => isMet(rules[index]));
    for (const index of ends) votes[rules[index].label] += rules[index].confidence;
    const winner = firstBest(votes, rules[last].label), own = ends.filter((index) => rules[index].label === winner);
    decider = own.at(-1) ?? last;
    probabilities = sharesOf(model, votes, most([0, ...own.map((index) => rules[index].confidence)]));
  } else {
    decider = rules.findIndex(isMet);
    probabilities = rules[decider].shares;
  }
  const { label, confidence } = rules[decider];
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
  const members = model.members.map((member) => (model.isRules ? askRules : askTree)(model, member, valueOf));
  let { answer, probabilities } = members[0];
  if (model.voting === "mean") {
    probabilities = noVotes(model).map((_, label) => sum(members.map((one) => one.probabilities[label])) / members.length);
    answer = model.isNumeric ? probabilities[0] : firstBest(probabilities);
  } else if (model.voting === "confidence") {
    const votes = noVotes(model);
    for (const one of members) votes[one.answer] += one.confidence;
    answer = firstBest(votes, model.favourite);
    const surest = most(members.map((one) => (one.answer === answer ? one.confidence : 0)));
    probabilities = sharesOf(model, votes, model.isRules ? surest : undefined);
  }
  return { answer, probabilities, used, members };
}
