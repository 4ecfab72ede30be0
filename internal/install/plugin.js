// meshd's plugin. "meshd install" replaces this file and "meshd uninstall"
// deletes it, so edits do not last.

import { spawn } from "node:child_process";

const meshdConfig = {};

// The hook gives up by itself well before this, unless it is parked or waits.
const answerMs = 10_000;
// The plugin's own timers must not be taken for a command's: see watchLimit.
const plainTimeout = (globalThis[Symbol.for("meshd.setTimeout")] ??= setTimeout);

// A harness refuses a tool whose callback throws anything at all, so nothing
// here may throw but a refusal.
async function attempt(work) {
  let timer;
  try {
    return await Promise.race([work(), new Promise((done) => (timer = plainTimeout(done, answerMs)))]);
  } catch {
    return undefined;
  } finally {
    clearTimeout(timer);
  }
}

// runHook returns the hook's answer. Each notice is shown as it comes, which for a parked call is long before that.
function runHook(input, { env, signal, show }) {
  const parks = input.event === "pre-tool" || input.event === "request";
  const waits = input.event === "wait";
  const flags = { store: meshdConfig.store, from: meshdConfig.from, timeout: parks && `${meshdConfig.parkHours}h` };
  const args = [...Object.entries(flags).flatMap(([name, value]) => (value ? [`--${name}`, value] : [])), "generic"];
  const timeout = parks ? meshdConfig.parkHours * 3_600_000 : waits ? undefined : answerMs;
  return new Promise((done) => {
    const child = spawn(meshdConfig.hook, args, { env, signal, killSignal: "SIGKILL", stdio: ["pipe", "pipe", "ignore"] });
    const timer = timeout && plainTimeout(() => child.kill("SIGKILL"), timeout);
    let answer = {};
    let rest = "";
    const take = (line) => {
      try {
        answer = JSON.parse(line) ?? {};
        if (answer.notice) attempt(() => show(answer));
      } catch {}
    };
    const end = () => {
      clearTimeout(timer);
      take(rest);
      rest = "";
      done(answer);
    };
    child.on("error", end).on("close", end);
    child.stdout.setEncoding("utf8").on("data", (text) => {
      const lines = (rest + text).split("\n");
      rest = lines.pop();
      lines.forEach(take);
    });
    child.stdin.on("error", () => {}); // the hook need not read all of its input
    child.stdin.end(JSON.stringify({ ...input, harness: meshdConfig.harness, notices: true }));
  }).catch(() => ({}));
}

const isText = (value) => typeof value === "string";
const textPart = (text) => ({ type: "text", text });
const cancelledCall = "[meshd] This tool call was cancelled, and did not run.";

// A harness kills a command at its time limit, suspended or not, and has no call that moves the limit. But its timer is
// in this process. So a timer of that length, set while the call is open, stands still while a stop holds the command.
// The killing, and what the model is told of it, stay the harness's own.
//
// watchLimit takes the lengths that the timer may have, and a way to ask. It returns a function that ends the watch.
function watchLimit(limit) {
  // The plugins of all stores share one list.
  const limits = (globalThis[Symbol.for("meshd.limits")] ??= divertTimers(new Set()));
  limits.add(limit);
  return () => limits.delete(limit);
}

function divertTimers(limits) {
  globalThis.setTimeout = new Proxy(setTimeout, {
    apply(original, self, args) {
      const [callback, ms, ...rest] = args;
      const matching = limits.size > 0 && ms >= 1000 ? Array.from(limits).filter(({ lengths }) => lengths.includes(ms)) : [];
      if (matching.length === 0 || typeof callback !== "function") return Reflect.apply(original, self, args);
      const isStopped = async () => (await Promise.all(matching.map((limit) => limit.isStopped()))).some(Boolean);
      return stoppableTimer(() => callback(...rest), ms, isStopped);
    },
  });
  return limits;
}

// stoppableTimer is an interval, which clearTimeout ends as it does a timeout.
function stoppableTimer(callback, ms, isStopped) {
  const step = Math.ceil(ms / Math.max(10, Math.ceil(ms / 1000)));
  const slackMs = 20; // A tick may come a little early.
  let left = ms;
  let last = performance.now();
  let stopped = false;
  let asking;
  const timer = setInterval(() => {
    const now = performance.now();
    if (!stopped) left -= now - last;
    last = now;
    if (left > slackMs) {
      asking ??= isStopped().then((answer) => {
        stopped = answer;
        asking = undefined;
      });
      return;
    }
    clearInterval(timer);
    callback();
  }, step);
  return timer;
}

// followCalls sees to it that the hook hears once of the end of each call that it let pass, however that ends.
// A call that a script makes has the script's id, a slash and more.
function followCalls() {
  const open = new Map();
  function close(call) {
    open.get(call)?.forget?.();
    open.delete(call);
  }
  return {
    begin: (call, tell, limit) => open.set(call, { tell, forget: limit && watchLimit(limit) }),
    // fail is for a call that has no result, or may have been refused.
    fail(call, outcome) {
      const ended = Array.from(open).filter(([id]) => id === call || id.startsWith(`${call}/`));
      ended.forEach(([id]) => close(id));
      return Promise.all(ended.map(([id, { tell }]) => tell({ silent: true, ...(id === call && outcome) })));
    },
    // end returns what to add to the result. The model sees none of a call inside a script.
    async end(call, tell, outcome) {
      const inScript = Array.from(open.keys()).some((id) => call.startsWith(`${id}/`));
      if (!inScript) close(call);
      await this.fail(call);
      return inScript ? undefined : (await tell(outcome)).context;
    },
  };
}

// outcomeOf words a result, which is text, a list of parts or an error, for the hook to compare with the last.
function outcomeOf(result, failed) {
  return { result: isText(result) ? result : (result?.message ?? jsonOf(result)), failed: Boolean(failed) };
}

// describeEnd has all that tells a call from another. A model words a command's description anew each time.
const describeEnd = (tool, args) => ({ ...describeCall(tool, args), input: isText(args?.command) ? undefined : jsonOf(args) });

function jsonOf(value) {
  try {
    return JSON.stringify(value);
  } catch {
    return undefined;
  }
}

function describeCall(tool, args) {
  switch (tool) {
    case "write":
    case "edit":
    case "multiedit":
      return { tool, paths: [args?.filePath ?? args?.path].filter(isText) };
    case "patch":
    case "apply_patch": {
      const patch = isText(args?.patchText) ? args.patchText : "";
      const headers = patch.matchAll(/^\*\*\* (?:Add File|Update File|Delete File|Move to): (.+)$/gm);
      return { tool, paths: Array.from(headers, (header) => header[1].trim()) };
    }
    default:
      // Whatever takes a command is taken to run it, an MCP server's tool too.
      return { tool, command: [args?.command].find(isText), dir: [args?.workdir].find(isText), repo: [args?.owner, args?.repo].filter(isText).join("/") || undefined };
  }
}
