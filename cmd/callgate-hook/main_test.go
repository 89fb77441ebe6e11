package main

import (
	"encoding/json"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/callgate/callgate/internal/fixture"
)

// TestMain lets the test binary serve as the hook.
func TestMain(m *testing.M) {
	if managedDir = os.Getenv("CALLGATE_TEST_MANAGED"); managedDir == "" {
		os.Exit(m.Run())
	}
	main()
}

const policy = `{"permissions": {
	"allow": ["Bash(make *)"],
	"ask": ["Bash(npm publish *)"],
	"deny": ["Bash(git push *)", "Read(./.env)", "Edit(/docs/**)", "WebFetch(domain:evil.test)", "mcp__my_db__drop_table"]
}, "hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": "exit 2"}]}]}}`

func workspace(t *testing.T) *fixture.Fixture {
	f := fixture.New(t)
	f.Write(".claude/settings.json", policy)
	f.Write("$HOME/.claude.json", `{"projects": {"$WS": {"hasTrustDialogAccepted": true}}}`)
	return f
}

// answer runs the hook, which must exit 0 and write nothing but its answer.
func answer(t *testing.T, f *fixture.Fixture, payload string, args ...string) string {
	t.Helper()
	self, _ := os.Executable()
	cmd := exec.CommandContext(t.Context(), self, args...)
	cmd.Dir, cmd.Stdin = f.WS, strings.NewReader(f.Expand(payload))
	cmd.Env = []string{"HOME=" + f.Home, "CALLGATE_TEST_MANAGED=" + f.Out + "/managed", "GORACE=atexit_sleep_ms=0"}
	out, err := cmd.CombinedOutput()
	if err != nil || len(out) > 0 && !json.Valid(out) {
		t.Fatalf("%v: %s", err, out)
	}
	return string(out)
}

func verdict(reply string) string {
	var r struct {
		Decision           string
		HookSpecificOutput struct {
			PermissionDecision string
			Decision           struct{ Behavior string }
		}
	}
	_ = json.Unmarshal([]byte(reply), &r)
	return r.Decision + r.HookSpecificOutput.PermissionDecision + r.HookSpecificOutput.Decision.Behavior
}

func TestAnswers(t *testing.T) {
	f := workspace(t)
	bash := func(command string) string {
		return `"tool_name": "Bash", "tool_input": {"command": "` + command + `"}`
	}
	in := func(mode, call string) string { return `"permission_mode": "` + mode + `", ` + call }
	tool := func(name, input string) string { return `"tool_name": "` + name + `", "tool_input": {` + input + `}` }
	patch := func(lines string) string {
		return tool("apply_patch", `"command": "*** Begin Patch\n`+lines+`\n*** End Patch"`)
	}
	for _, c := range [][3]string{
		{"", bash("git -C src push"), "deny"},
		{"", bash("npm publish"), "ask"},
		{"", bash("$CMD x"), "ask"},
		{"", in("bypassPermissions", bash("sudo rm -rf ~")), "ask"},
		{"", in("dontAsk", bash("npm publish")), "deny"},
		{"", in("plan", bash("touch a")), "deny"},
		{"", in("novel", bash("git push")), "deny"},
		{"", `"cwd": "$WS/src/components", ` + bash("echo > ../../docs/a"), "deny"},
		{"", `"agent_id": "a1", ` + tool("Read", `"file_path": "$WS/link-env"`), "deny"},
		{"", tool("Bash", `"command": 7`), "ask"},

		// The rest is the host's to decide.
		{"", bash("make"), ""},
		{"", bash("npm test"), ""},
		{"", in("dontAsk", bash("ls")), ""},
		{"", in("plan", tool("mcp__db__query", "")), ""},
		{"", tool("AskUserQuestion", ""), ""},
		{"", `"hook_event_name": "PostToolUse", ` + bash("git push"), ""},

		{"--approve", bash("for i in 1 2; do make; done"), "allow"},
		{"--approve", bash("git -C src status"), "allow"},
		{"--approve", bash("npm test"), ""},
		{"--approve", in("dontAsk", bash("ls")), ""},
		{"--approve", in("bypassPermissions", bash("npm test")), ""},

		{"--host codex", bash("npm publish"), "deny"},
		{"--host codex", patch(`*** Add File: a\n+x\n*** Update File: b\n*** Move to: docs/b`), "deny"},
		{"--host codex", patch(`*** Delete File: $WS/.env`), "deny"},
		{"--host codex", patch(`*** Update File: notes.txt\n+*** Add File: docs/a`), ""},
		{"--host codex --approve", bash("make"), ""},
		{"--host codex --approve", `"hook_event_name": "PermissionRequest", ` + bash("make"), "allow"},

		{"--host=gemini", tool("run_shell_command", `"command": "npm publish"`), "deny"},
		{"--host=gemini", tool("run_shell_command", `"command": "touch a", "dir_path": "docs"`), "deny"},
		{"--host=gemini", tool("run_shell_command", `"command": "ls"`), ""},
		{"--host=gemini", tool("read_file", `"file_path": ".env"`), "deny"},
		{"--host=gemini", tool("replace", `"file_path": "docs/guide.md", "old_string": "a", "new_string": "b"`), "deny"},
		{"--host=gemini", tool("read_many_files", `"include": ["docs", "src/**"]`), "deny"},
		{"--host=gemini", tool("read_many_files", `"include": ["docs", "src/**/*.ts"]`), ""},
		{"--host=gemini", tool("grep_search", `"pattern": "x"`), "deny"},
		{"--host=gemini", tool("grep_search", `"pattern": "x", "include_pattern": "*.{ts,md}"`), ""},
		{"--host=gemini", tool("web_fetch", `"prompt": "Compare https://a.test and (https://evil.test)."`), "deny"},
		{"--host=gemini", `"mcp_context": {"server_name": "my_db", "tool_name": "drop_table"}, ` + tool("mcp_my_db_drop_table", ""), "deny"},

		{"", `"hook_event_name": "BeforeTool", ` + tool("run_shell_command", `"command": "ls"`), "block"},
		{"--host cursor", bash("ls"), "deny"},
		{"--aprove --host gemini", bash("ls"), "deny"},
	} {
		if reply := answer(t, f, "{"+c[1]+"}", strings.Fields(c[0])...); verdict(reply) != c[2] || c[2] == "" && reply != "" {
			t.Errorf("%s %s\nwant %q, got %s", c[0], c[1], c[2], reply)
		}
	}
}

func TestItNeverFailsOpen(t *testing.T) {
	f := workspace(t)
	for _, payload := range []string{"", "{", "null", "[]", "{}", `{"tool_name": "Bash", "tool_input": "ls"}`, strings.Repeat("[", 1<<20)} {
		fixture.Equal(t, verdict(answer(t, f, payload))+" "+verdict(answer(t, f, payload, "--host", "codex")), "ask deny")
	}
	f.Write(".claude/settings.json", `{"permissions": {"deny": "Bash"}}`)
	fixture.Contains(t, answer(t, f, `{"tool_name": "Bash", "tool_input": {"command": "ls"}}`), `"ask"`, "settings.json:1:26")
}

func TestTheUserIsToldWhenItCannotLog(t *testing.T) {
	f := workspace(t)
	f.Write("$HOME/.local", "not a folder")
	const payload = `{"tool_name": "Bash", "tool_input": {"command": "ls"}}`
	reply := answer(t, f, payload)
	fixture.Contains(t, reply, `{"systemMessage":"callgate cannot write its log`)
	fixture.Equal(t, verdict(reply)+answer(t, f, payload, "--no-log"), "")
}

// TestImports keeps the hook quick to start, and the library free of SDKs.
func TestImports(t *testing.T) {
	out, err := exec.CommandContext(t.Context(), "go", "list", "-deps", ".").Output()
	if err != nil {
		t.Fatal(err)
	}
	for pkg := range strings.FieldsSeq(string(out)) {
		if pkg == "net" || slices.ContainsFunc([]string{"net/http", "crypto/tls", "anthropic", "modelcontextprotocol", "spf13", "x/term", "yaml"},
			func(heavy string) bool { return strings.Contains(pkg, heavy) }) {
			t.Errorf("the hook links %s", pkg)
		}
	}
}
