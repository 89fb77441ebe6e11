// Times one query of the Agent SDK, on its own executable if none is given.
import { spawn } from "node:child_process";
import { readFileSync } from "node:fs";
const [sdk, executable] = process.argv.slice(2);
const { query } = await import(sdk);
const asked = [];
let child, peak;
const options = {
  pathToClaudeCodeExecutable: executable || undefined,
  permissionMode: "default",
  title: "timed",
  spawnClaudeCodeProcess: ({ command, args, cwd, env }) => (child = spawn(command, args, { cwd, env, stdio: ["pipe", "pipe", "ignore"] })),
  canUseTool: async (_, input) => {
    if (asked.push(performance.now()) === 200) peak = readFileSync(`/proc/${child.pid}/status`, "utf8").match(/VmHWM:\s*(\d+)/)[1];
    return { behavior: "allow", updatedInput: input };
  },
};
const start = performance.now();
for await (const _ of query({ prompt: "Go on.", options }));
console.log(asked[0] - start, (asked[199] - asked[0]) / 199, peak / 1024);
