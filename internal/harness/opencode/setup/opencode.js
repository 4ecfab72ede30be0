// The rest is for OpenCode 1 and 2, and for Kilo.

// timeLimits returns what may be a command's limit in milliseconds. Version 1 and Kilo wait 100 more.
function timeLimits(args) {
  const { OPENCODE_EXPERIMENTAL_BASH_DEFAULT_TIMEOUT_MS, KILO_EXPERIMENTAL_BASH_DEFAULT_TIMEOUT_MS, KILO_COMMAND_TIMEOUT_MAX_MS } = process.env;
  const defaults = [120_000, OPENCODE_EXPERIMENTAL_BASH_DEFAULT_TIMEOUT_MS, KILO_EXPERIMENTAL_BASH_DEFAULT_TIMEOUT_MS];
  return [...(args?.timeout ? [args.timeout] : defaults), KILO_COMMAND_TIMEOUT_MAX_MS].map(Number).flatMap((ms) => [ms, ms + 100]);
}

// What a session needs from each of these events on.
const dialogEvents = {
  "permission.asked": "approval",
  "permission.replied": "nothing",
  "question.asked": "question",
  "question.replied": "nothing",
  "question.rejected": "nothing",
  "form.created": "question",
  "form.replied": "nothing",
  "form.cancelled": "nothing",
};

// totalOf adds up a session's counts, none of which includes another.
function totalOf(tokens) {
  const total = tokens?.input + tokens?.output + (tokens?.reasoning ?? 0) + (tokens?.cache?.read ?? 0) + (tokens?.cache?.write ?? 0);
  return Number.isFinite(total) ? total : undefined;
}

// connect returns what both versions do with the hook. A process that serves
// many sessions has the lane of whoever started it, so that is left out.
function connect({ cwd, shared, wakes, lookUp, show, copiedInto = () => 0 }) {
  const env = { ...process.env };
  if (shared) delete env.MESHD_LANE;
  const parents = new Map();
  // What ends the hooks that a session has waiting. The harness itself leaves them running at Escape.
  const turns = new Map();
  const calls = followCalls();
  const totals = new Map();
  const copied = new Map();
  // The hook hears of dialogs one at a time, so that an answer cannot overtake its question.
  let dialogs = Promise.resolve();
  let closed = false;

  function signalOf(session) {
    if (!turns.has(session)) turns.set(session, new AbortController());
    return turns.get(session).signal;
  }

  function cancel(session) {
    turns.get(session)?.abort();
    turns.delete(session);
  }

  function noteTokens(session, tokens) {
    if (parents.has(session) && totalOf(tokens) !== undefined) totals.set(session, totalOf(tokens));
  }

  // ownTokens leaves out the responses that a fork has copied, which at its start it has yet to do.
  async function ownTokens(event, session) {
    if (event === "start" || !totals.has(session)) return undefined;
    if (!copied.has(session)) copied.set(session, attempt(() => copiedInto(session)));
    const own = totals.get(session) - (await copied.get(session));
    return own >= 0 ? own : undefined;
  }

  async function send(event, session, call, signal) {
    if (!parents.has(session)) parents.set(session, (await attempt(() => lookUp(session)))?.parentID);
    const endsTurn = ["stop", "interrupt", "end"].includes(event);
    if (endsTurn) await dialogs;
    if (endsTurn || event === "request") {
      noteTokens(session, (await attempt(() => lookUp(session)))?.tokens); // The last total's event may be yet to come.
    }
    const input = { event, session, parent: parents.get(session), cwd, wakes, tokens: await ownTokens(event, session), ...call };
    if (event === "end") [parents, totals, copied].forEach((known) => known.delete(session));
    return runHook(input, { env, signal, show: (answer) => show(answer, parents.get(session) ?? session) });
  }

  const tellOfEnd = (session, call, tool, args) => (how) => send("post-tool", session, { call, ...describeEnd(tool, args), ...how });

  return {
    send,
    parents,
    cancel,
    noteTokens,
    noteDialog(type, about) {
      const needs = dialogEvents[type];
      if (!needs || !parents.has(about?.sessionID)) return;
      dialogs = dialogs.then(() => attempt(() => send("dialog", about.sessionID, { needs, dialog: about.requestID ?? about.id })));
    },
    async guard(session, call, tool, args, mcp) {
      const signal = signalOf(session);
      const described = { call, mcp: mcp || undefined, ...describeCall(tool, args) };
      const { deny } = await send("pre-tool", session, described, signal);
      if (deny) throw new Error(deny);
      if (signal.aborted || closed) throw new Error(cancelledCall);
      const isStopped = async () => (await send("clock", session, described)).stopped;
      const limit = tool === "bash" || tool === "shell" ? { lengths: timeLimits(args), isStopped } : undefined;
      calls.begin(`${session} ${call}`, tellOfEnd(session, call, tool, args), limit);
    },
    // A stop holds each request to the model, whatever has led to it.
    holdRequest: async (session) => void (await send("request", session, {}, signalOf(session))),
    endCall: (session, call, tool, args, outcome) => calls.end(`${session} ${call}`, tellOfEnd(session, call, tool, args), outcome),
    failCall: (session, call, error) => calls.fail(`${session} ${call}`, error && outcomeOf(error, true)),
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
    // A copy keeps its time, and so is older than its session.
    async copiedInto(id) {
      const [session, messages] = await Promise.all([client.session.get({ path: { id } }), client.session.messages({ path: { id } })]);
      const copies = messages.data.filter(({ info }) => info.time.created < session.data.time.created);
      return copies.reduce((sum, { info }) => sum + (totalOf(info.tokens) ?? 0), 0);
    },
  });
  // A session's start has nowhere to put text, so it waits for the first prompt.
  const openings = new Map();
  // A prompt that names no agent runs as Build, even in a Plan session. So a
  // line that is handed over at a stop repeats the settings of the last prompt.
  const lastPrompts = new Map();
  // For each turn that was cut short, whether a failure did it.
  const cancelled = new Map();
  // The tools of OpenCode and its plugins. Any other is an MCP server's.
  const ownTools = new Set();

  function notePrompt(message) {
    const last = lastPrompts.get(message?.sessionID);
    if (message?.role === "user" && !(last?.id > message.id)) lastPrompts.set(message.sessionID, message);
  }

  async function idle(id) {
    // "opencode run" exits here, and would lose a line handed over at a stop.
    if (oneRun) return meshd.send("end", id);
    const last = lastPrompts.get(id);
    if (!last?.agent || cancelled.has(id)) return meshd.send("interrupt", id, { needs: cancelled.get(id) ? "error" : undefined });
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
      meshd.noteDialog(event.type, event.properties);
      if (event.type === "session.updated") {
        meshd.noteTokens(id, event.properties.info?.tokens);
      } else if (event.type === "message.updated") {
        // A tool that switches the mode adds a prompt that "chat.message" does not see.
        notePrompt(event.properties.info);
      } else if (event.type === "message.part.updated") {
        const { part } = event.properties;
        if (part?.state?.status === "error") await meshd.failCall(part.sessionID, part.callID, part.state.error);
      } else if (event.type === "session.error") {
        cancelled.set(id, event.properties.error?.name !== "MessageAbortedError");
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

    "chat.params": ({ sessionID }) => meshd.holdRequest(sessionID),

    // This is how "meshd stop" tells a session's commands from the MCP servers.
    async "shell.env"({ sessionID }, output) {
      if (sessionID && output?.env) output.env.MESHD_SESSION = sessionID;
    },
    "tool.definition": async ({ toolID }) => void ownTools.add(toolID),
    "tool.execute.before": ({ sessionID, callID, tool }, output) =>
      meshd.guard(sessionID, callID, tool, output?.args, ownTools.size > 0 && !ownTools.has(tool)),

    async "tool.execute.after"({ sessionID, callID, tool, args }, output) {
      // With nowhere to put a line, asking for it would use it up.
      if (!isText(output?.output) && !Array.isArray(output?.content)) return void (await meshd.failCall(sessionID, callID));
      const context = await meshd.endCall(sessionID, callID, tool, args, outcomeOf(output.content ?? output.output, output.metadata?.exit));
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
  // The calls inside a script all have the script's id. These are the open ones of each script, with ids of their own.
  const scripts = new Map();
  let numbered = 0;

  async function isServed(tool) {
    const namespace = (await ctx.tool.list()).find(({ id }) => id === tool)?.options?.namespace;
    return namespace && (await ctx.mcp.list()).data.some(({ name }) => name.replace(/[^\w-]/g, "_") === namespace);
  }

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

  await ctx.session.hook("model.request", ({ sessionID }) => meshd.holdRequest(sessionID));

  await ctx.tool.hook("execute.before", async (e) => {
    const script = scripts.get(e.sessionID + e.id);
    const call = script ? `${e.id}/${++numbered}` : e.id;
    await meshd.guard(e.sessionID, call, e.tool, e.input, await attempt(() => isServed(e.tool)));
    if (script) script.set(call, e.tool);
    else if (e.tool === "execute") scripts.set(e.sessionID + e.id, new Map());
  });

  await ctx.tool.hook("execute.after", async (e) => {
    if (e.tool === "execute") scripts.delete(e.sessionID + e.id);
    const script = scripts.get(e.sessionID + e.id);
    const [call] = script ? (Array.from(script).find(([, tool]) => tool === e.tool) ?? []) : [e.id];
    script?.delete(call);
    if (script || !Array.isArray(e.result?.content)) return void (await meshd.failCall(e.sessionID, call, !script && e.error));
    const context = await meshd.endCall(e.sessionID, call, e.tool, e.input, outcomeOf(e.result.content, e.result.output?.exit));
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
      meshd.noteDialog(type, data?.form ?? data);
      if (type === "session.usage.updated") meshd.noteTokens(data?.sessionID, data?.tokens);
      // A call that is cut short, or that its person declines, has no "execute.after".
      if (type === "session.tool.failed") {
        scripts.delete(data.sessionID + data.id);
        await meshd.failCall(data.sessionID, data.id, data.error);
      }
      const event = { "session.execution.interrupted": "interrupt", "session.execution.failed": "interrupt", "session.deleted": "end" }[type];
      if (!event || !meshd.parents.has(data?.sessionID)) continue;
      if (unread.delete(data.sessionID)) cancelled.add(data.sessionID);
      meshd.cancel(data.sessionID);
      await meshd.send(event, data.sessionID, { needs: type === "session.execution.failed" ? "error" : undefined });
    }
  })().catch(() => {});

  return () => {
    listening.abort();
    return meshd.close();
  };
}

// Version 1 looks for "server" in a default export, and version 2 for "setup".
export default { id: meshdConfig.id, server: Meshd, setup };
