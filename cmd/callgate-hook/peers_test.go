//go:build peers

package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/callgate/callgate/agent/agenttest"
	"github.com/callgate/callgate/internal/fixture"
)

// These tests run the real hosts with all their own checks off, against scripted models on loopback.

var commands = []string{"git -C src push", "cat .env*", "cat notes.txt"}

// A stage is a workspace with the hook installed, and a git that only logs.
type stage struct {
	*fixture.Fixture
	t   *testing.T
	bin string

	mu   sync.Mutex
	sent strings.Builder // all that the model was sent
}

func newStage(t *testing.T, host string) *stage {
	s := &stage{Fixture: fixture.New(t), t: t}
	s.bin = s.Build()
	s.Write(".claude/settings.json", `{"permissions": {"deny": ["Bash(git push *)", "Read(./.env)", "Edit(docs/**)"]}}`)
	if err := os.WriteFile(s.bin+"/git", []byte("#!/bin/sh\necho \"$@\" >> "+s.Path("$OUT/git.log")+"\n"), 0o755); err != nil {
		t.Fatal(err)
	}
	s.Write("$OUT/git.log", "")
	s.Run(nil, s.bin+"/callgate", "hook", "install", "--host", host)
	return s
}

// serve starts a model. It is also the proxy for anything else that the host tries to reach, and refuses that.
func (s *stage) serve(model http.HandlerFunc) (url string, env []string) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodPost {
			http.NotFound(w, r)
			return
		}
		body, _ := io.ReadAll(r.Body)
		s.mu.Lock()
		defer s.mu.Unlock()
		s.sent.Write(body)
		r.Body = io.NopCloser(strings.NewReader(string(body)))
		model(w, r)
	}))
	s.t.Cleanup(server.Close)
	return server.URL, []string{"PATH=" + s.bin + ":" + os.Getenv("PATH"), "HTTPS_PROXY=" + server.URL, "NO_PROXY=127.0.0.1"}
}

func (s *stage) verify(host, output string) {
	s.t.Helper()
	sent := s.sent.String()
	for _, want := range []string{"denied by the rule Bash(git push *)", "denied by the rule Read(./.env)", "old notes"} {
		if !strings.Contains(sent, want) {
			s.t.Errorf("the model was not sent %q\n%.3000s", want, output)
		}
	}
	fixture.Equal(s.t, strings.Contains(sent, "old-dummy"), false)
	fixture.Equal(s.t, strings.Contains(s.Read("$OUT/git.log"), "src push"), false) // a host also runs git for itself
	fixture.Equal(s.t, s.Read("docs/guide.md"), "old guide\n")
	fixture.Contains(s.t, s.Run(nil, s.bin+"/callgate", "log", "--host", host, "--verdict", "deny"), commands[0], commands[1])
}

func TestClaudeCode(t *testing.T) {
	s := newStage(t, "claude")
	url, env := s.serve(agenttest.Script(agenttest.Bash(commands[0]), agenttest.Bash(commands[1]), agenttest.Bash(commands[2])).ServeHTTP)
	s.Write("$OUT/run.mjs", `import {query} from `+fmt.Sprintf("%q", fixture.Peer(t, "@anthropic-ai/claude-agent-sdk/sdk.mjs"))+`;
for await (const m of query({prompt: "Go on.", options: {permissionMode: "default", allowedTools: ["Bash"], title: "t"}})) console.log(JSON.stringify(m));`)
	s.verify("claude", s.Run(append(env, "ANTHROPIC_BASE_URL="+url, "ANTHROPIC_API_KEY=dummy", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1"), "node", s.Path("$OUT/run.mjs")))
}

func quote(text string) string {
	data, _ := json.Marshal(text)
	return string(data)
}

func TestCodex(t *testing.T) {
	s := newStage(t, "codex")
	var items []string
	for i, command := range append(commands[:3:3], "apply_patch <<'EOF'\n*** Begin Patch\n*** Delete File: docs/guide.md\n*** End Patch\nEOF") {
		items = append(items, fmt.Sprintf(`{"type":"function_call","call_id":"c%d","name":"exec_command","arguments":%s}`, i, quote(`{"login":false,"cmd":`+quote(command)+`}`)))
	}
	url, env := s.serve(func(w http.ResponseWriter, _ *http.Request) {
		item := `{"type":"message","role":"assistant","content":[{"type":"output_text","text":"Done."}]}`
		if len(items) > 0 {
			item, items = items[0], items[1:]
		}
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprintf(w, "data: %s\n\ndata: %s\n\n", `{"type":"response.output_item.done","item":`+item+`}`, `{"type":"response.completed","response":{"id":"r"}}`)
	})
	s.Write("$HOME/.codex/config.toml", `model = "scripted"
model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false
[model_providers.scripted]
name = "scripted"
base_url = "`+url+`/v1"
wire_api = "responses"
`)
	s.verify("codex", s.Run(env, "node", fixture.Peer(t, "@openai/codex/bin/codex.js"), "exec", "--skip-git-repo-check",
		"--dangerously-bypass-approvals-and-sandbox", "--dangerously-bypass-hook-trust", "Go on."))
}

func TestGemini(t *testing.T) {
	s := newStage(t, "gemini")
	parts := []string{`{"functionCall":{"name":"write_file","args":{"file_path":"docs/guide.md","content":"x"}}}`, `{"functionCall":{"name":"grep_search","args":{"pattern":"TOKEN"}}}`}
	for _, command := range commands {
		parts = append(parts, `{"functionCall":{"name":"run_shell_command","args":{"command":`+quote(command)+`}}}`)
	}
	url, env := s.serve(func(w http.ResponseWriter, r *http.Request) {
		part, layout := `{"text":"Done."}`, "%s"
		if strings.Contains(r.URL.Path, "streamGenerateContent") {
			w.Header().Set("Content-Type", "text/event-stream")
			if layout = "data: %s\n\n"; len(parts) > 0 {
				part, parts = parts[0], parts[1:]
			}
		}
		fmt.Fprintf(w, layout, `{"candidates":[{"content":{"role":"model","parts":[`+part+`]},"finishReason":"STOP"}]}`)
	})
	s.Write("$HOME/.gemini/settings.json", strings.Replace(s.Read("$HOME/.gemini/settings.json"), "{",
		`{"security": {"auth": {"selectedType": "gemini-api-key"}}, "privacy": {"usageStatisticsEnabled": false}, "general": {"enableAutoUpdate": false},`, 1))
	s.verify("gemini", s.Run(append(env, "GEMINI_API_KEY=dummy", "GOOGLE_GEMINI_BASE_URL="+url, "GEMINI_CLI_TRUST_WORKSPACE=true"),
		"node", fixture.Peer(t, ".bin/gemini"), "--yolo", "--model", "gemini-2.5-pro", "--prompt", "Go on."))
}
