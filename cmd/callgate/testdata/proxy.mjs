// Drives real MCP servers through the proxy with the official client, and prints what happens.
import { pathToFileURL } from "node:url";
const [modules, callgate, timed] = process.argv.slice(2);
const load = (name) => import(pathToFileURL(`${modules}/sdk/dist/esm/${name}.js`));
const { Client } = await load("client/index");
const { StdioClientTransport } = await load("client/stdio");
const { ElicitRequestSchema } = await load("types");
const server = (name, ...args) => [process.execPath, `${modules}/server-${name}/dist/index.js`, ...args];

async function connect([command, ...args], answer) {
  const client = new Client({ name: "test", version: "1" }, { capabilities: answer ? { elicitation: {} } : {} });
  if (answer) client.setRequestHandler(ElicitRequestSchema, ({ params }) => ({ action: "accept", content: { allow: answer(params.message) } }));
  await client.connect(new StdioClientTransport({ command, args, env: process.env }));
  return client;
}
const call = async (client, name, args) => console.log(name + ":", (await client.callTool({ name, arguments: args })).content[0].text);

const files = await connect([callgate, "mcp", "--name", "fs", "--", ...server("filesystem", ".")]);
console.log("offers move_file:", (await files.listTools()).tools.some((t) => t.name === "move_file"));
await call(files, "read_text_file", { path: "notes.txt" });
await call(files, "read_text_file", { path: ".env" });
await call(files, "read_multiple_files", { paths: ["notes.txt", "src/../.env"] });
await call(files, "move_file", { source: "notes.txt", destination: "moved" });
await call(files, "write_file", { path: "written", content: "" });
await files.close();

const all = await connect([callgate, "mcp", "--name", "all", "--", ...server("everything")], (message) => message.includes("yes"));
await call(all, "echo", { message: "yes" });
await call(all, "echo", { message: "no" });
console.log("has prompts:", (await all.listPrompts()).prompts.length > 0);
await all.close();

if (timed) {
  const proxied = [callgate, "mcp", "--name", "all", "--allowedTools=mcp__all", "--", ...server("everything")];
  const clients = [await connect(server("everything")), await connect(proxied)];
  const times = [[], []];
  for (let i = 0; i < 4000; i++) {
    const start = performance.now();
    await clients[i % 2].callTool({ name: "echo", arguments: { message: "x" } });
    times[i % 2].push(performance.now() - start);
  }
  console.log("median ms, direct and proxied:", ...times.map((t) => t.sort((a, b) => a - b)[t.length / 2].toFixed(3)));
  await Promise.all(clients.map((c) => c.close()));
}
