// meshd's plugin. "meshd install" replaces this file and "meshd uninstall"
// deletes it, so edits do not last.

import { spawn } from "node:child_process";

const meshdConfig = {};

// The hook gives up by itself well before this, unless it is parked or waits.
const answerMs = 10_000;

// A harness refuses a tool whose callback throws anything at all, so nothing
// here may throw but a refusal.
async function attempt(work) {
  let timer;
  try {
    return await Promise.race([work(), new Promise((done) => (timer = setTimeout(done, answerMs)))]);
  } catch {
    return undefined;
  } finally {
    clearTimeout(timer);
  }
}

// runHook returns the hook's answer. Each notice is shown as it comes, which for a parked call is long before that.
function runHook(input, { env, signal, show }) {
  const parks = input.event === "pre-tool";
  const waits = input.event === "wait";
  const args = ["--store", meshdConfig.store, ...(parks ? ["--timeout", `${meshdConfig.parkHours}h`] : []), "generic"];
  const timeout = parks ? meshdConfig.parkHours * 3_600_000 : waits ? undefined : answerMs;
  return new Promise((done) => {
    const child = spawn(meshdConfig.hook, args, { env, signal, killSignal: "SIGKILL", stdio: ["pipe", "pipe", "ignore"] });
    const timer = timeout && setTimeout(() => child.kill("SIGKILL"), timeout);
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

// followCalls sees to it that the hook hears once of the end of each call that it let pass, however that ends.
// A call that a script makes has the script's id, a slash and more.
function followCalls() {
  const open = new Map();
  return {
    begin: (call, tell) => open.set(call, tell),
    // fail is for a call that has no result, or may have been refused.
    fail(call) {
      const ended = Array.from(open).filter(([id]) => id === call || id.startsWith(`${call}/`));
      ended.forEach(([id]) => open.delete(id));
      return Promise.all(ended.map(([, tell]) => tell({ silent: true })));
    },
    // end returns what to add to the result. The model sees none of a call inside a script.
    async end(call, tell) {
      const inScript = Array.from(open.keys()).some((id) => call.startsWith(`${id}/`));
      if (!inScript) open.delete(call);
      await this.fail(call);
      return inScript ? undefined : (await tell({})).context;
    },
  };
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
