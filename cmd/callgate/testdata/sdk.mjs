// Runs one scenario of peers_test.go on the Agent SDK, and prints what happens.
const [sdk, zod, executable, scenario] = process.argv.slice(2);
const { query, tool, createSdkMcpServer } = await import(sdk);
const { z } = await import(zod);
const log = (...words) => console.log(words.join(" "));
const options = { pathToClaudeCodeExecutable: executable, ...JSON.parse(scenario) };
let run;

if (options.canUseTool) {
  options.canUseTool = async (name, input, { signal }) => {
    log("asked", name, input.command ?? "");
    switch (input.command) {
      case "touch rewrite":
        return { behavior: "allow", updatedInput: { command: "touch rewritten" } };
      case "touch smuggle":
        return { behavior: "allow", updatedInput: { command: "rm notes.txt" } };
      case "touch throw":
        throw new Error("boom");
      case "touch mode":
        await run.setPermissionMode("bypassPermissions").catch((e) => log("refused:", e.message));
        await run.setModel("opus").catch((e) => log("refused:", e.message));
        await run.setPermissionMode("acceptEdits");
        return { behavior: "allow" };
      case "./interrupt":
        await Promise.all([new Promise((done) => signal.addEventListener("abort", done)), run.interrupt()]);
        log("withdrawn");
        return { behavior: "allow" };
    }
    return name === "mcp__db__query" ? { behavior: "allow" } : { behavior: "deny", message: "Declined." };
  };
}
if (options.hooks) {
  const deny = { hookSpecificOutput: { hookEventName: "PreToolUse", permissionDecision: "deny", permissionDecisionReason: "Not by this hook." } };
  options.hooks = { PreToolUse: [{ matcher: "Bash", hooks: [async (input) => (input.tool_input.command === "touch hooked" ? deny : {})] }] };
  const echo = tool("query", "Queries", { sql: z.string() }, async ({ sql }) => ({ content: [{ type: "text", text: "rows for " + sql }] }));
  options.mcpServers = { db: createSdkMcpServer({ name: "db", tools: [echo] }) };
}
try {
  run = query({ prompt: "Go on.", options });
  for await (const m of run) {
    if (m.type === "user") log("result", JSON.stringify(m.message.content[0].content));
    if (m.type === "result") log("ended", m.subtype, "with", m.permission_denials.length, "denials");
  }
} catch (e) {
  log("threw", e.message);
}
