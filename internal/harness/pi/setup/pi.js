// The rest is for Pi.

// tokensOf adds up the session's responses. A fork begins with copies of another session's, which are older than itself.
function tokensOf({ sessionManager }) {
  try {
    const began = sessionManager.getHeader()?.timestamp ?? "";
    const usages = sessionManager.getEntries().flatMap((entry) => (entry.timestamp < began ? [] : (entry.message?.usage ?? entry.usage ?? [])));
    const total = usages.reduce((sum, { input, output, cacheRead = 0, cacheWrite = 0 }) => sum + input + output + cacheRead + cacheWrite, 0);
    return usages.length > 0 && Number.isFinite(total) ? total : undefined;
  } catch {
    return undefined;
  }
}

export default function (pi) {
  // A session's start has nowhere to put text, so it waits for the first prompt.
  let opening;
  let sleeping = new AbortController();
  const calls = followCalls();

  const send = (event, ctx, call, signal) =>
    runHook(
      { event, session: ctx.sessionManager.getSessionId(), cwd: ctx.cwd, wakes: ctx.hasUI, tokens: tokensOf(ctx), ...call },
      { signal, show: ({ notice, lasting }) => ctx.hasUI && ctx.ui.notify(notice, lasting ? "warning" : "info") },
    );
  const tellOfEnd = (ctx, call, tool, args) => (how) => send("post-tool", ctx, { call, ...describeEnd(tool, args), ...how });
  // The person has had a notice of their own.
  const forTheModel = (content) => ({ customType: "meshd", content, display: false });

  async function wake(ctx, words) {
    const { context } = await send("prompt", ctx);
    pi.sendMessage(forTheModel([words, context].filter(Boolean).join("\n")), { triggerTurn: true });
  }

  pi.on("session_start", async (_, ctx) => {
    opening = (await send("start", ctx)).context;
  });

  pi.on("before_agent_start", async (_, ctx) => {
    const text = [opening, (await send("prompt", ctx)).context].filter(Boolean).join("\n");
    opening = undefined;
    return text ? { message: forTheModel(text) } : undefined;
  });

  // A stop holds each request to the model, whatever has led to it.
  pi.on("before_provider_request", async (_, ctx) => void (await send("request", ctx, {}, ctx.signal)));

  pi.on("tool_call", async ({ toolName, toolCallId, input }, ctx) => {
    const { signal } = ctx;
    const mcp = toolName.startsWith("mcp__") || undefined;
    const described = { call: toolCallId, mcp, ...describeCall(toolName, input) };
    const { deny } = await send("pre-tool", ctx, described, signal);
    // A command has a limit only if the model gives one, in seconds.
    const isStopped = async () => (await attempt(() => send("clock", ctx, described)))?.stopped;
    const limit = toolName === "bash" && input?.timeout ? { lengths: [input.timeout * 1000], isStopped } : undefined;
    if (!deny) calls.begin(toolCallId, tellOfEnd(ctx, toolCallId, toolName, input), limit);
    return deny || signal?.aborted ? { block: true, reason: deny ?? cancelledCall } : undefined;
  });

  pi.on("tool_result", async ({ toolName, toolCallId, input, content, isError }, ctx) => {
    const context = await calls.end(toolCallId, tellOfEnd(ctx, toolCallId, toolName, input), outcomeOf(content, isError));
    return context ? { content: [...content, textPart(context)] } : undefined;
  });

  // A call that another extension blocks has no "tool_result".
  pi.on("tool_execution_end", async ({ toolCallId, result }) => void (await calls.fail(toolCallId, outcomeOf(result?.content, true))));

  pi.on("agent_before_settle", async ({ entries, outcome }, ctx) => {
    const { context } = await send(outcome === "completed" ? "stop" : "interrupt", ctx, { needs: outcome === "error" ? "error" : undefined });
    return context ? { entries: [...entries, { type: "custom_message", ...forTheModel(context) }], continue: true } : undefined;
  });

  pi.on("agent_settled", async ({ aborted }, ctx) => {
    if (aborted) await send("interrupt", ctx);
    if (aborted || !ctx.hasUI) return;
    const { signal } = sleeping;
    send("wait", ctx, {}, signal).then(({ context }) => context && !signal.aborted && attempt(() => wake(ctx, context)));
  });

  pi.on("session_shutdown", async (_, ctx) => {
    sleeping.abort();
    sleeping = new AbortController();
    await send("end", ctx);
  });
}
