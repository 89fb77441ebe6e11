//go:build peers

package main

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/callgate/callgate"
	"github.com/callgate/callgate/agent/agenttest"
	"github.com/callgate/callgate/internal/fixture"
	"github.com/callgate/callgate/internal/paths"
)

// TestAsTheSDKsExecutable runs the real TypeScript SDK on callgate.
func TestAsTheSDKsExecutable(t *testing.T) {
	bin := fixture.New(t).Build()
	script, err := filepath.Abs("testdata/sdk.mjs")
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ name, options, calls, made, prints string }{
		{"plan", `{"permissionMode": "plan"}`, "touch a", "", "success with 1 denials"},
		{"restricted bypass", `{"permissionMode": "bypassPermissions", "allowedTools": ["Read", "Grep", "Glob"]}`, "touch a", "", "threw|would restrict nothing"},
		{"dontAsk", `{"permissionMode": "dontAsk", "allowedTools": ["Read", "Grep", "Glob"], "canUseTool": true}`, "touch a", "", "success with 1 denials"},
		{"bypass", `{"permissionMode": "bypassPermissions", "disallowedTools": ["Bash", "Write", "Edit", "MultiEdit"]}`, "touch a", "", "success with 1 denials"},
		{"rules", `{"settings": {"permissions": {"allow": ["Read", "Bash(touch:*)"], "deny": ["Bash(rm *)"], "ask": ["Edit", "Write"]}}, "tools": ["Bash", "Nonesuch"]}`,
			"touch a|rm notes.txt", "a", "Bash(rm *)|success with 1 denials"},
		{"callback", `{"permissionMode": "default", "canUseTool": true, "disallowedTools": ["Bash(rm *)"]}`,
			"touch a|touch rewrite|touch smuggle|touch throw", "rewritten", `result "Declined."|Bash(rm *)|boom|success with 3 denials`},
		{"hook and tool", `{"hooks": true, "canUseTool": true, "allowedTools": ["Bash(touch *)"]}`,
			"touch hooked|touch a|mcp__db__query", "a", "Not by this hook.|asked mcp__db__query|rows for select|success with 1 denials"},
		{"mode", `{"canUseTool": true}`, "touch mode|touch a", "mode a", `not enabled at launch|does not support the control request "set_model"|success with 0 denials`},
		{"interrupt", `{"canUseTool": true}`, "./interrupt|touch a", "", "withdrawn|ended error_during_execution"},
		{"unknown flag", `{"maxBudgetUsd": 1, "allowedTools": ["Bash"]}`, "touch a", "", "threw|--max-budget-usd"},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := fixture.New(t)
			var turns []agenttest.Turn
			for call := range strings.SplitSeq(c.calls, "|") {
				if turns = append(turns, agenttest.Bash(call)); strings.HasPrefix(call, "mcp__") {
					turns[len(turns)-1] = agenttest.Use(call, callgate.Input{"sql": "select"})
				}
			}
			server := agenttest.Script(turns...).Serve()
			defer server.Close()
			out := f.Run([]string{"ANTHROPIC_BASE_URL=" + server.URL, "ANTHROPIC_API_KEY=dummy"}, "node", script,
				fixture.Peer(t, "@anthropic-ai/claude-agent-sdk/sdk.mjs"), fixture.Peer(t, "zod/index.js"), bin+"/callgate", c.options)
			fixture.Contains(t, out, strings.Split(c.prints, "|")...)
			var made []string
			for name := range strings.FieldsSeq("mode a rewrite rewritten smuggle throw hooked notes.txt") {
				if paths.Exists(f.Path(name)) {
					made = append(made, name)
				}
			}
			fixture.Equal(t, strings.Join(made, " "), strings.TrimSpace(c.made+" notes.txt"))
		})
	}
}

func throughProxy(tb testing.TB, timed string) (*fixture.Fixture, string) {
	f := fixture.New(tb)
	f.Write("$HOME/.claude/settings.json", `{
		"permissions": {"allow": ["mcp__fs__read_*"], "deny": ["Read(./.env)", "mcp__fs__move_file"]},
		"callgate": {"arguments": {"mcp__fs__read_*": {"path": "read", "paths": "read"}}}}`)
	script, err := filepath.Abs("testdata/proxy.mjs")
	if err != nil {
		tb.Fatal(err)
	}
	bin := f.Build()
	out := f.Run(nil, "node", script, fixture.Peer(tb, "@modelcontextprotocol"), bin+"/callgate", timed)
	return f, out + f.Run(nil, bin+"/callgate", "log", "--verdict", "deny")
}

func TestProxyBetweenRealPeers(t *testing.T) {
	f, out := throughProxy(t, "")
	fixture.Contains(t, out, "offers move_file: false", "read_text_file: old notes", "denied by the rule Read(./.env)",
		"write_file: The call needs approval", "echo: Echo: yes", "echo: The call was not run", "has prompts: true", "mcp__fs__read_multiple_files")
	fixture.Equal(t, strings.Contains(out, "old-dummy") || paths.Exists(f.Path("moved")) || paths.Exists(f.Path("written")), false)
}

func BenchmarkProxy(b *testing.B) {
	_, out := throughProxy(b, "timed")
	_, figures, _ := strings.Cut(out, "median")
	b.Log("median" + strings.SplitN(figures, "\n", 2)[0])
}

// BenchmarkExecutable answers 200 shell calls through canUseTool.
func BenchmarkExecutable(b *testing.B) {
	script, err := filepath.Abs("testdata/timed.mjs")
	if err != nil {
		b.Fatal(err)
	}
	for name, executable := range map[string]string{"callgate": fixture.New(b).Build() + "/callgate", "sdk": ""} {
		b.Run(name, func(b *testing.B) {
			turns := make([]agenttest.Turn, 200)
			for i := range turns {
				turns[i] = agenttest.Bash(fmt.Sprint("touch file", i))
			}
			server := agenttest.Script(turns...).Serve()
			defer server.Close()
			// The model is also the proxy for anything else that the SDK tries to reach.
			out := fixture.New(b).Run([]string{"ANTHROPIC_BASE_URL=" + server.URL, "ANTHROPIC_API_KEY=dummy", "HTTPS_PROXY=" + server.URL, "NO_PROXY=127.0.0.1",
				"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1"}, "node", script, fixture.Peer(b, "@anthropic-ai/claude-agent-sdk/sdk.mjs"), executable)
			var first, each, peak float64
			if _, err := fmt.Sscan(out[strings.LastIndexByte(strings.TrimSpace(out), '\n')+1:], &first, &each, &peak); err != nil {
				b.Fatal(out)
			}
			b.ReportMetric(first, "ms-to-first")
			b.ReportMetric(each, "ms/call")
			b.ReportMetric(peak, "MiB")
		})
	}
}
