// meshd's plugin for OpenCode 1 and 2. "meshd install" replaces this file and
// "meshd uninstall" deletes it, so edits do not last.

import { execFile } from "node:child_process";

const meshdConfig = {};

// The hook gives up by itself well before this, unless it is parked.
const answerMs = 10_000;

// OpenCode refuses a tool whose callback throws anything at all, so nothing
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

function runHook(input, env, signal) {
  const parks = input.event === "pre-tool";
  const args = ["--store", meshdConfig.store, ...(parks ? ["--timeout", `${meshdConfig.parkHours}h`] : []), "generic"];
  const timeout = parks ? meshdConfig.parkHours * 3_600_000 : answerMs;
  return new Promise((done) => {
    const child = execFile(meshdConfig.hook, args, { env, timeout, signal, killSignal: "SIGKILL" }, (_, out) => done(out));
    child.stdin.on("error", () => {}); // the hook need not read all of its input
    child.stdin.end(JSON.stringify(input));
  })
    .then((out) => JSON.parse(out) ?? {})
    .catch(() => ({}));
}

const isText = (value) => typeof value === "string";
const textPart = (text) => ({ type: "text", text });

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

// connect returns what both versions do with the hook. A process that serves
// many sessions has the lane of whoever started it, so that is left out.
function connect({ cwd, shared, lookUp }) {
  const env = { ...process.env };
  if (shared) delete env.MESHD_LANE;
  const parents = new Map();
  const closing = new AbortController();

  async function send(event, session, call) {
    if (!parents.has(session)) parents.set(session, (await attempt(() => lookUp(session)))?.parentID);
    const input = { event, session, parent: parents.get(session), harness: meshdConfig.harness, cwd, ...call };
    if (event === "end") parents.delete(session);
    return runHook(input, env, event === "pre-tool" ? closing.signal : undefined);
  }

  return {
    send,
    parents,
    async guard(session, tool, args) {
      const { deny } = await send("pre-tool", session, describeCall(tool, args));
      if (deny) throw new Error(deny);
      if (closing.signal.aborted) throw new Error("OpenCode is shutting down");
    },
    async close() {
      closing.abort();
      await Promise.all(Array.from(parents.keys(), (session) => send("end", session)));
    },
  };
}

// OpenCode 1.
export async function Meshd({ client, directory }) {
  const oneRun = process.argv.slice(2).includes("run");
  const meshd = connect({
    cwd: directory,
    shared: !oneRun,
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
    if (!context) return;
    const { agent, model, variant = model?.variant, system, tools } = lastPrompts.get(id);
    await attempt(() => client.session.promptAsync({ path: { id }, body: { agent, model, variant, system, tools, parts: [textPart(context)] } }));
  }

  return {
    async event({ event }) {
      const id = event.properties?.sessionID ?? event.properties?.info?.id;
      if (event.type === "message.updated") {
        // A tool that switches the mode adds a prompt that "chat.message" does not see.
        notePrompt(event.properties.info);
      } else if (event.type === "session.error") {
        cancelled.add(id);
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
  const meshd = connect({
    cwd: ctx.location.directory,
    shared: true,
    lookUp: (sessionID) => ctx.session.get({ sessionID }),
  });
  // A script's result is all that the model sees of the calls inside it.
  const scripts = new Set();

  await ctx.session.hook("prompt", async (e) => {
    const { context } = await meshd.send("prompt", e.sessionID);
    if (context) e.prompt.text += `\n\n${context}`;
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
  });

  return meshd.close;
}

// Version 1 looks for "server" in a default export, and version 2 for "setup".
export default { id: meshdConfig.id, server: Meshd, setup };
