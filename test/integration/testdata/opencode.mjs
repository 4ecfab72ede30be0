// Stands in for OpenCode: loads the plugin, plays the recorded arguments named
// on each line of stdin, and prints what the model would get.
import fs from "node:fs";
import readline from "node:readline";
import { pathToFileURL } from "node:url";

const [path, folder, main] = process.argv.slice(2);
const plugin = (await import(pathToFileURL(path))).default;

function recorded(name) {
  const text = fs.readFileSync(`${folder}/${name}.json`, "utf8");
  return JSON.parse(text.replaceAll(/ses_\w+/g, name.endsWith("in-subagent") ? "subagent" : main));
}

const about = (id) => (id === main ? {} : { parentID: main });
let prompts;
const prompt = (p) => p.resume === false || prompts.push(p); // A notice starts no turn.
const callback = (hooks, name) => hooks[Object.keys(hooks).find((hook) => name.startsWith(hook))];

async function version1() {
  const session = { promptAsync: prompt, get: ({ path }) => ({ data: about(path.id) }) };
  const hooks = await plugin.server({ directory: "/home/dev/project", client: { session } });
  return (name, args) => (args.type ? hooks.event({ event: args }) : callback(hooks, name)(args.input, args.output));
}

async function version2() {
  const hooks = {};
  const hook = (name, run) => (hooks[name] = run);
  await plugin.setup({ ...recorded("setup"), tool: { hook }, session: { hook, synthetic: prompt, get: ({ sessionID }) => about(sessionID) } });
  return (name, args) => callback(hooks, name)(args);
}

const strings = (value) => (typeof value === "string" ? [value] : Object.values(value ?? {}).flatMap(strings));
const fromMeshd = (value) => strings(value).filter((text) => text.includes("[meshd]")).join("\n");

const fire = await (folder.endsWith("2") ? version2 : version1)();
for await (const name of readline.createInterface({ input: process.stdin })) {
  const args = recorded(name);
  let deny;
  prompts = [];
  await fire(name, args).catch((error) => (deny = error.message));
  console.log(JSON.stringify({ deny, context: fromMeshd(args), block: fromMeshd(prompts) }));
}
