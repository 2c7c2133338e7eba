/**
 * The rule language as docs/rules.md words it. It keeps the whole session and looks back through it for each answer,
 * so it shares neither code nor state with the compiler.
 */
const BUILT_IN = ["call", "subagent", "repeat", "change", "prompt", "pay"];
const STRICTNESS = ["ask", "deny", "abort"];

const baseOf = (name: string) => name.split(".")[0];
const isDeclaredCall = (name?: string) => name !== undefined && !name.includes(".") && !BUILT_IN.includes(name);

/** Whether a moment shows an event. An unknown result shows both, but only in doubt. */
function shows(moment, name: string | undefined, inDoubt: boolean): boolean {
  if (name === undefined) return false;
  const [base, result] = name.split(".");
  if (result)
    return moment.kind === "result" && (moment[result].includes(base) || (inDoubt && moment.unknown.includes(base)));
  if (name === "prompt" || name === "pay") return moment.kind === (name === "pay" ? "end" : "prompt");
  const builtIn = { call: true, subagent: moment.subagent, repeat: moment.repeat, change: !moment.repeat };
  return moment.kind === "call" && (BUILT_IN.includes(name) ? !!builtIn[name] : moment.events.includes(name));
}

export function interpreter(rules) {
  const history = [];
  const may = (name?: string) => (it) => it.action !== "deny" && shows(it.moment, name, true);
  const sure = (name?: string) => (it) => ["grant", "none"].includes(it.action) && shows(it.moment, name, false);

  /** Whether `name` has surely happened after the last `other`. */
  function happenedAfter(name: string, other: string | undefined, tieLifts: boolean): boolean {
    const last = history.findLastIndex(may(other));
    const counts = (index: number, tie: boolean) => index > last || (index === last && index >= 0 && tie);
    return history.some((it, index) => {
      if (!sure(name)(it)) return false;
      if (!name.includes(".")) return counts(index, tieLifts);
      const run = history.slice(0, index).findLastIndex(may(baseOf(name)));
      return index > last && counts(run, !isDeclaredCall(other) || other === baseOf(name));
    });
  }

  function applies(rule, moment): boolean {
    if (!shows(moment, rule.event, true)) return false;
    const alongside = (name?: string) =>
      name !== undefined &&
      isDeclaredCall(rule.event) &&
      isDeclaredCall(baseOf(name)) &&
      baseOf(name) !== rule.event &&
      moment.events.includes(baseOf(name));
    const { after, without, beyond, since } = rule;
    if (beyond !== undefined) {
      return history.slice(Math.max(0, history.findLastIndex(sure(since)))).filter(may(rule.event)).length >= beyond;
    }
    if (after) return alongside(after) || (history.some(may(after)) && !(since && happenedAfter(since, after, false)));
    if (!without) return true;
    if (alongside(since) || !happenedAfter(without, since, !isDeclaredCall(since) || since === without)) return true;
    if (!without.includes(".")) return false;
    return alongside(without) || history.findLastIndex(may(baseOf(without))) > history.findLastIndex(sure(without));
  }

  function decide(moment): { action: string; rule?: string; pay?: number } {
    const isCall = moment.kind === "call";
    if (history.some(({ action }) => action === "abort" || action === "finish"))
      return { action: isCall ? "deny" : "none" };
    const plain = (rule) => [rule.after, rule.without, rule.beyond].every((it) => it === undefined);
    const [rule] = rules
      .filter((it) => applies(it, moment))
      .sort((a, b) => (a.name < b.name ? -1 : 1))
      .sort((a, b) => +plain(b) - +plain(a))
      .sort((a, b) => STRICTNESS.indexOf(b.action) - STRICTNESS.indexOf(a.action));
    if (moment.kind === "end")
      return rule ? { action: "finish", rule: rule.name, pay: 0 } : { action: "finish", pay: moment.grade };
    if (moment.unclear && rule?.action !== "abort") return { action: "deny" };
    if (!rule) return { action: isCall ? "grant" : "none" };
    return { action: rule.action === "ask" && !moment.canAsk ? "deny" : rule.action, rule: rule.name };
  }

  return (moment) => {
    const answer = decide(moment);
    history.push({ moment, action: answer.action });
    return answer;
  };
}
