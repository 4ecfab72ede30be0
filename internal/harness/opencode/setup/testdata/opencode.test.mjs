import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";

const { PLUGIN, HOOK, STORE } = process.env;
const plugin = await import(PLUGIN);
const cwd = "/home/dev/project";
const notes = [`${cwd}/notes.txt`];

const recorded = (name) => JSON.parse(fs.readFileSync(`../../../../testdata/payloads/${name}.json`));
const calls = () => fs.readFileSync(`${STORE}/calls`, "utf8").split("\n").filter(Boolean).map((line) => JSON.parse(line));

function hookAnswers(text) {
  fs.writeFileSync(`${STORE}/answer`, text);
  fs.writeFileSync(`${STORE}/calls`, "");
}

async function version1() {
  const prompts = [];
  const hooks = await plugin.default.server({ directory: cwd, client: { session: { promptAsync: (p) => prompts.push(p) } } });
  for (const toolID of ["bash", "write", "edit", "task"]) await hooks["tool.definition"]({ toolID });
  async function fire(name) {
    const args = recorded(`opencode/${name}`);
    if (args.type) await hooks.event({ event: args });
    else await hooks[Object.keys(hooks).find((hook) => name.startsWith(hook))](args.input, args.output);
    return args.output;
  }
  return { fire, prompts, hooks };
}

async function version2() {
  const prompts = [];
  const hooks = {};
  const hook = (name, callback) => (hooks[name] = callback);
  const get = ({ sessionID }) => (sessionID === recorded("opencode2/prompt.in-subagent").sessionID ? { parentID: "main" } : {});
  const tool = { hook, list: () => [{ id: "shell" }, { id: "demo_ping", options: { namespace: "demo" } }, { id: "browser_open", options: { namespace: "browser" } }] };
  const mcp = { list: () => ({ data: [{ name: "demo" }] }) };
  await plugin.default.setup({ ...recorded("opencode2/setup"), tool, mcp, session: { hook, get, synthetic: (p) => prompts.push(p) } });
  async function fire(name, changes) {
    const e = { ...recorded(`opencode2/${name}`), ...changes };
    await hooks[Object.keys(hooks).find((hook) => name.startsWith(hook))](e);
    return e;
  }
  return { fire, prompts };
}

for (const [start, before, expected] of [
  [version1, "tool.execute.before", {
    "": { tool: "bash", command: "touch ran_ok " },
    ".write": { tool: "write", paths: notes },
    ".edit": { tool: "edit", paths: notes },
    ".task": { tool: "task" },
    ".demo_ping": { tool: "demo_ping", mcp: true },
  }],
  [version2, "execute.before", {
    "": { tool: "shell", command: "touch ran_ok " },
    ".write": { tool: "write", paths: notes },
    ".edit": { tool: "edit", paths: notes },
    ".demo_ping": { tool: "demo_ping", mcp: true },
    ".in-subagent": { tool: "shell", command: "touch ran_sub_ok", parent: "main" },
  }],
]) {
  test(`${start.name} refuses each kind of call`, async () => {
    const { fire } = await start();
    for (const [variant, call] of Object.entries(expected)) {
      hookAnswers('{"deny":"paused"}');
      await assert.rejects(fire(before + variant), { message: "paused" });
      const [{ args, lane, input: { session, call: id, ...input } }] = calls();
      assert.match(id, /^call_/);
      assert.match(session, /^ses_/);
      assert.deepEqual([args, lane, input], ["--timeout 25h generic", "", { event: "pre-tool", harness: "opencode", cwd, notices: true, wakes: true, ...call }]);
    }
  });

  test(`${start.name} lets a call go on when the hook is silent, broken or missing`, async (t) => {
    const { fire } = await start();
    for (const answer of ["", "not JSON", "null"]) {
      hookAnswers(answer);
      await fire(before);
      assert.equal(calls().length, 1);
    }
    fs.renameSync(HOOK, `${HOOK}.away`);
    t.after(() => fs.renameSync(`${HOOK}.away`, HOOK));
    await fire(before);
  });
}

test("version1 hands over context at each place", async () => {
  const { fire, prompts } = await version1();
  hookAnswers('{"context":"opening"}');
  await fire("session.created");
  hookAnswers('{"context":"news"}');
  const [users, added] = (await fire("chat.message")).parts;
  assert.deepEqual({ ...added, id: users.id }, { ...users, text: "opening\nnews" });
  assert.ok(added.id > users.id);
  assert.equal((await fire("tool.execute.after.exit3")).output, "(no output)\n\nnews");
  assert.deepEqual((await fire("tool.execute.after.demo_ping")).content[1], { type: "text", text: "news" });
  await fire("session.idle");
  const body = { agent: "build", model: { providerID: "mock", modelID: "m" }, parts: [{ type: "text", text: "news" }] };
  assert.deepEqual(JSON.parse(JSON.stringify(prompts)), [{ path: { id: users.sessionID }, body }]);
  assert.deepEqual(calls().map((call) => call.input.event), ["prompt", "post-tool", "post-tool", "stop"]);
});

test("version1 goes on only in the mode of the last prompt, and not after Escape", async () => {
  const { fire, hooks, prompts } = await version1();
  hookAnswers('{"context":"news"}');
  await fire("session.idle");
  const { message } = await fire("chat.message");
  for (const info of [{ ...message, id: `${message.id}z`, agent: "plan" }, message]) {
    await hooks.event({ event: { type: "message.updated", properties: { info } } });
  }
  await fire("session.idle");
  await hooks.event({ event: { type: "session.error", properties: { sessionID: message.sessionID } } });
  await fire("session.idle");
  assert.deepEqual(prompts.map((p) => p.body.agent), ["plan"]);
  assert.deepEqual(calls().map((call) => call.input.event), ["interrupt", "prompt", "stop", "interrupt"]);
});

test("version1 names a subagent's parent, and ends its sessions with the process", async () => {
  const { fire, hooks } = await version1();
  hookAnswers("");
  await fire("session.created.in-subagent");
  await fire("tool.execute.before.in-subagent");
  await hooks.dispose();
  const parent = "ses_d51d889a8ffeWLGnRycr6Im7kr";
  assert.deepEqual(calls().map(({ input }) => [input.event, input.parent]), [["start", parent], ["pre-tool", parent], ["end", parent]]);
});

test("version1 under opencode run has a lane, and ends where it would stop", async (t) => {
  process.argv.push("run");
  t.after(() => process.argv.pop());
  hookAnswers("");
  await (await version1()).fire("session.idle");
  assert.deepEqual(calls().map(({ lane, input }) => [lane, input.event]), [["a/b", "end"]]);
});

test("version2 hands over context at each place", async () => {
  const { fire, prompts } = await version2();
  hookAnswers('{"context":"news"}');
  const { prompt, sessionID } = await fire("prompt");
  assert.equal(prompt.text, '"MAINTASK run the steps"\n\nnews');
  assert.equal((await fire("execute.after.exit3")).result.content[2].text, "news");
  await fire("experimental.idle");
  assert.deepEqual(prompts, [{ sessionID, text: "news" }]);
});

test("version2 keeps context for the end of a script", async () => {
  const { fire } = await version2();
  hookAnswers('{"context":"news"}');
  await fire("execute.before.execute");
  assert.equal((await fire("execute.after.demo_ping")).result.content.length, 1);
  assert.equal((await fire("execute.after.execute")).result.content[1].text, "news");
});

test("version1 reports the end of a call that failed once, and of a refused one never", async () => {
  const { fire, hooks } = await version1();
  const { sessionID, callID } = recorded("opencode/tool.execute.before.demo_ping").input;
  const fail = () => hooks.event({ event: { type: "message.part.updated", properties: { part: { sessionID, callID, state: { status: "error" } } } } });
  hookAnswers('{"deny":"paused"}');
  await assert.rejects(fire("tool.execute.before.demo_ping"));
  await fail();
  assert.equal(calls().length, 1);
  hookAnswers("");
  await fire("tool.execute.before.demo_ping");
  await fail();
  await fail();
  assert.deepEqual(calls().map(({ input }) => [input.event, input.call, input.silent]), [["pre-tool", callID, undefined], ["post-tool", callID, true]]);
});

test("version2 reports the end of each call inside a script, under an id of its own", async () => {
  const { fire } = await version2();
  hookAnswers("");
  await fire("execute.before.execute");
  await fire("execute.before.demo_ping");
  await fire("execute.before.demo_ping", { tool: "browser_open" });
  await fire("execute.after.demo_ping", { status: "error", result: undefined });
  await fire("execute.after.execute");
  assert.deepEqual(calls().map(({ input }) => [input.event, input.call, input.mcp, input.silent]), [
    ["pre-tool", "call_5", undefined, undefined],
    ["pre-tool", "call_5/1", true, undefined],
    ["pre-tool", "call_5/2", undefined, undefined],
    ["post-tool", "call_5/1", undefined, true],
    ["post-tool", "call_5/2", undefined, true],
    ["post-tool", "call_5", undefined, undefined],
  ]);
});

test("a request to the model waits for the hook", async () => {
  const { hooks } = await version1();
  hookAnswers("");
  await hooks["chat.params"]({ sessionID: "s" });
  assert.deepEqual(calls().map(({ args, input }) => [args, input.event]), [["--timeout 25h generic", "request"]]);
});

test("a command's timer stands still under a stop, and other timers do not", async () => {
  const { hooks } = await version1();
  const call = { sessionID: "s", callID: "c", tool: "bash" };
  hookAnswers('{"stopped":true}');
  await hooks["tool.execute.before"](call, { args: { command: "job", timeout: 2000 } });
  const fired = [];
  const after = (ms) => new Promise((done) => setTimeout(() => done(fired.push(ms)), ms));
  clearTimeout(setTimeout(() => fired.push("cleared"), 2100));
  const limit = after(2100);
  await after(2500);
  assert.deepEqual(fired, [2500]);
  assert.equal(calls().at(-1).input.command, "job");
  hookAnswers("");
  await limit;
  await hooks["tool.execute.after"](call, { output: "" });
  assert.deepEqual(fired, [2500, 2100]);
  assert.ok(!Array.from(globalThis[Symbol.for("meshd.limits")]).some(({ lengths }) => lengths.includes(2100)));
});
