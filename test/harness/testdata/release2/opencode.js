// meshd's plugin. "meshd install" replaces this file and "meshd uninstall"
// deletes it, so edits do not last.

import { spawn } from "node:child_process";

const meshdConfig = {"hook":"@HOOK@","store":"@STORE@","parkHours":25,"id":"meshd","harness":"opencode"};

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

// The rest is for OpenCode 1 and 2, and for Kilo.

// connect returns what both versions do with the hook. A process that serves
// many sessions has the lane of whoever started it, so that is left out.
function connect({ cwd, shared, wakes, lookUp, show }) {
  const env = { ...process.env };
  if (shared) delete env.MESHD_LANE;
  const parents = new Map();
  // What ends the hooks that a session has waiting. The harness itself leaves them running at Escape.
  const turns = new Map();
  let closed = false;

  function signalOf(session) {
    if (!turns.has(session)) turns.set(session, new AbortController());
    return turns.get(session).signal;
  }

  function cancel(session) {
    turns.get(session)?.abort();
    turns.delete(session);
  }

  async function send(event, session, call, signal) {
    if (!parents.has(session)) parents.set(session, (await attempt(() => lookUp(session)))?.parentID);
    const input = { event, session, parent: parents.get(session), cwd, wakes, ...call };
    if (event === "end") parents.delete(session);
    return runHook(input, { env, signal, show: (answer) => show(answer, parents.get(session) ?? session) });
  }

  return {
    send,
    parents,
    cancel,
    async guard(session, tool, args) {
      const signal = signalOf(session);
      const { deny } = await send("pre-tool", session, describeCall(tool, args), signal);
      if (deny) throw new Error(deny);
      if (signal.aborted || closed) throw new Error(cancelledCall);
    },
    // sleep calls back if the idle session is to start a turn.
    sleep(session, wake) {
      if (!wakes || closed || parents.get(session)) return;
      const signal = signalOf(session);
      send("wait", session, {}, signal).then(({ context }) => context && !signal.aborted && attempt(() => wake(context)));
    },
    async close() {
      closed = true;
      Array.from(turns.keys(), cancel);
      await Promise.all(Array.from(parents.keys(), (session) => send("end", session)));
    },
  };
}

// OpenCode 1.
export async function Meshd({ client, directory }) {
  const oneRun = process.argv.slice(2).includes("run");
  // A toast stays until its time is up or the next one comes.
  let standing = false;
  function toast(message, lasting = false) {
    standing = lasting;
    return client.tui.showToast({ body: { message, variant: lasting ? "warning" : "info", duration: lasting ? 86_400_000 : 15_000 } });
  }
  const meshd = connect({
    cwd: directory,
    shared: !oneRun,
    wakes: !oneRun,
    show: ({ notice, lasting }) => toast(notice, lasting),
    lookUp: async (id) => (await client.session.get({ path: { id } })).data,
  });
  // A session's start has nowhere to put text, so it waits for the first prompt.
  const openings = new Map();
  // A prompt that names no agent runs as Build, even in a Plan session. So a
  // line that is handed over at a stop repeats the settings of the last prompt.
  const lastPrompts = new Map();
  const cancelled = new Set();

  function notePrompt(message) {
    const last = lastPrompts.get(message?.sessionID);
    if (message?.role === "user" && !(last?.id > message.id)) lastPrompts.set(message.sessionID, message);
  }

  async function idle(id) {
    // "opencode run" exits here, and would lose a line handed over at a stop.
    if (oneRun) return meshd.send("end", id);
    const last = lastPrompts.get(id);
    if (!last?.agent || cancelled.has(id)) return meshd.send("interrupt", id);
    const { context } = await meshd.send("stop", id);
    if (context) await goOn(id, context);
    else meshd.sleep(id, (words) => goOn(id, words));
  }

  function goOn(id, text) {
    const { agent, model, variant = model?.variant, system, tools } = lastPrompts.get(id);
    return attempt(() => client.session.promptAsync({ path: { id }, body: { agent, model, variant, system, tools, parts: [textPart(text)] } }));
  }

  return {
    async event({ event }) {
      const id = event.properties?.sessionID ?? event.properties?.info?.id;
      if (event.type === "message.updated") {
        // A tool that switches the mode adds a prompt that "chat.message" does not see.
        notePrompt(event.properties.info);
      } else if (event.type === "session.error") {
        cancelled.add(id);
        meshd.cancel(id);
        if (standing) await attempt(() => toast("meshd: this turn is cancelled, and will not go on when the pause ends."));
      } else if (event.type === "session.deleted") {
        meshd.cancel(id);
        await meshd.send("end", id);
      } else if (event.type === "session.created") {
        meshd.parents.set(id, event.properties.info?.parentID);
        openings.set(id, meshd.send("start", id));
        await openings.get(id);
      } else if (event.type === "session.idle") {
        await idle(id);
      }
    },

    async "chat.message"({ sessionID }, { message, parts }) {
      notePrompt(message);
      cancelled.delete(sessionID);
      const opening = await openings.get(sessionID);
      openings.delete(sessionID);
      const text = [opening?.context, (await meshd.send("prompt", sessionID)).context].filter(Boolean).join("\n");
      // Parts are ordered by id, and this one sorts after the user's.
      const id = `${parts.at(-1)?.id ?? message.id.replace("msg", "prt")}m`;
      if (text) parts.push({ ...textPart(text), id, sessionID, messageID: message.id });
    },

    // This is how "meshd stop" tells a session's commands from the MCP servers.
    async "shell.env"({ sessionID }, output) {
      if (sessionID && output?.env) output.env.MESHD_SESSION = sessionID;
    },
    "tool.execute.before": ({ sessionID, tool }, output) => meshd.guard(sessionID, tool, output?.args),

    async "tool.execute.after"({ sessionID, tool }, output) {
      // With nowhere to put a line, asking for it would use it up.
      if (!isText(output?.output) && !Array.isArray(output?.content)) return;
      const { context } = await meshd.send("post-tool", sessionID, { tool });
      if (!context) return;
      if (Array.isArray(output.content)) output.content.push(textPart(context));
      else output.output += `\n\n${context}`;
    },

    dispose: meshd.close,
  };
}

// OpenCode 2.
async function setup(ctx) {
  if (!ctx.session) return undefined; // Version 1 calls this too.
  // After Escape, OpenCode goes on if the model has input to read, and a notice counts as that.
  const unread = new Set();
  const cancelled = new Set();
  const meshd = connect({
    cwd: ctx.location.directory,
    shared: true,
    wakes: true,
    show({ notice }, sessionID) {
      unread.add(sessionID);
      // The person sees the description, and the model only the text.
      return ctx.session.synthetic({ sessionID, text: "[meshd] The user was shown a notice.", description: notice, resume: false });
    },
    lookUp: (sessionID) => ctx.session.get({ sessionID }),
  });
  // A script's result is all that the model sees of the calls inside it.
  const scripts = new Set();

  await ctx.session.hook("prompt", async (e) => {
    const { context } = await meshd.send("prompt", e.sessionID);
    if (context) e.prompt.text += `\n\n${context}`;
    unread.delete(e.sessionID);
    cancelled.delete(e.sessionID);
  });

  await ctx.session.hook("context", async ({ sessionID }) => {
    unread.delete(sessionID);
    if (cancelled.delete(sessionID)) await attempt(() => ctx.session.interrupt({ sessionID }));
  });

  await ctx.tool.hook("execute.before", async (e) => {
    await meshd.guard(e.sessionID, e.tool, e.input);
    if (e.tool === "execute") scripts.add(e.sessionID + e.id);
  });

  await ctx.tool.hook("execute.after", async (e) => {
    if (e.tool === "execute") scripts.delete(e.sessionID + e.id);
    if (scripts.has(e.sessionID + e.id) || !Array.isArray(e.result?.content)) return;
    const { context } = await meshd.send("post-tool", e.sessionID, { tool: e.tool });
    if (context) e.result.content.push(textPart(context));
  });

  await ctx.session.hook("experimental.idle", async ({ sessionID }) => {
    const { context } = await meshd.send("stop", sessionID);
    if (context) await attempt(() => ctx.session.synthetic({ sessionID, text: context }));
    else meshd.sleep(sessionID, (words) => wake(sessionID, words));
  });

  // This fires no prompt hook, so what is due is fetched here.
  async function wake(sessionID, words) {
    cancelled.delete(sessionID);
    const { context } = await meshd.send("prompt", sessionID);
    if (context) await ctx.session.synthetic({ sessionID, text: context, resume: false });
    await ctx.session.synthetic({ sessionID, text: words });
  }

  const listening = new AbortController();
  (async () => {
    for await (const { type, data } of ctx.event.subscribe({ signal: listening.signal })) {
      const event = { "session.execution.interrupted": "interrupt", "session.deleted": "end" }[type];
      if (!event || !meshd.parents.has(data?.sessionID)) continue;
      if (unread.delete(data.sessionID)) cancelled.add(data.sessionID);
      meshd.cancel(data.sessionID);
      await meshd.send(event, data.sessionID);
    }
  })().catch(() => {});

  return () => {
    listening.abort();
    return meshd.close();
  };
}

// Version 1 looks for "server" in a default export, and version 2 for "setup".
export default { id: meshdConfig.id, server: Meshd, setup };
