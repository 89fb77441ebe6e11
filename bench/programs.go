package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/callgate/callgate"
	"github.com/callgate/callgate/agent/agenttest"
	"github.com/callgate/callgate/audit"
)

// hooks times whole processes. Codex's is its native binary, without the Node.js launcher, and keeps no log.
func hooks(s *stage) {
	peers := must(filepath.Abs("../testdata/peers/node_modules"))
	codex := must(filepath.Glob(peers + "/@openai/codex-*/vendor/*/bin/codex"))
	if codex == nil {
		log.Print("skipped: run npm install --prefix testdata/peers")
		return
	}
	const line = "cd src && git add app.ts && npm test | tail -5 && git push --force"
	payload := s.write("payload.json", string(must(json.Marshal(callgate.Input{"hook_event_name": "PreToolUse", "session_id": "bench", "cwd": s.ws,
		"tool_name": "Bash", "tool_input": callgate.Input{"command": line}}))))
	hook, empty := s.build("..", "./cmd/callgate-hook"), s.build(s.ws, s.write("empty.go", "package main\nfunc main() {}\n"))
	header("Rules", "callgate-hook", "An empty Go program", "codex execpolicy check", "cc-safety-net", "To empty", "To Codex")
	for _, n := range []int{50, 500} {
		var starlark strings.Builder
		for prefix, allowed := range prefixes(n) {
			fmt.Fprintf(&starlark, "prefix_rule(pattern=%s, decision=%q)\n", must(json.Marshal(strings.Fields(prefix))), map[bool]string{true: "allow", false: "forbidden"}[allowed])
		}
		s.write("../home/.claude/settings.json", settingsOf(prefixRules(n)))
		t := medians(s.process(`"deny"`, payload, hook), s.process("", payload, empty),
			s.process("forbidden", "", codex[0], "execpolicy", "check", "--rules", s.write("prefix.rules", starlark.String()), "git", "push", "--force"),
			s.process(`"deny"`, payload, "node", peers+"/.bin/cc-safety-net", "hook", "--claude-code"))
		row(strconv.Itoa(n), show(t[0]), show(t[1]), show(t[2]), show(t[3]), ratio(t[0], t[1]), ratio(t[0], t[2]))
	}
}

// subcommands times each on a usual and a tenfold number of rules, tests and records.
func subcommands(s *stage) {
	program, lines := s.build("..", "./cmd/callgate"), readCommands()
	server := agenttest.Script().Serve()
	defer server.Close()
	var stages []*stage
	for _, n := range []int{100, 1000} {
		at := newStage(s.root, "subcommands"+strconv.Itoa(n))
		rules := mixedRules(n)
		at.write("../home/.claude/settings.json", settingsOf(rules))
		at.write("old.json", settingsOf(rules))
		at.write("new.json", settingsOf(callgate.Permissions{Allow: rules.Allow, Deny: rules.Deny[n/10:]}))
		at.write("policy.tests", strings.Repeat("allow "+simple+"\n", n))
		opts := at.options(rules)
		opts.Log = audit.NewHandler(at.home+"/.local/state/callgate/log", "bench")
		gate := must(callgate.New(opts))
		for i := range n * 100 {
			gate.Check(context.Background(), bash(lines[i%len(lines)]))
		}
		stages = append(stages, at)
	}
	header("Subcommand", "100 rules, 10,000 records", "Ten times that")
	for _, c := range [][]string{{"allow", "check", simple}, {"Read", "explain"}, {"", "lint"}, {"removed", "diff", "old.json", "new.json"}, {"as expected", "test", "policy.tests"},
		{"settings", "doctor"}, {"grant", "trust", "--dry-run"}, {"writable", "exec", "--dry-run"}, {"Bash", "log"}, {"allow", "log", "--summary"}, {"", "replay"}, {"", "suggest"}} {
		args := append([]string{program}, c[1:]...)
		timedRow("`"+strings.Join(c[1:], " ")+"`", stages[0].process(c[0], "", args...), stages[1].process(c[0], "", args...))
	}
	run := []string{"env", "ANTHROPIC_API_KEY=dummy", "ANTHROPIC_BASE_URL=" + server.URL, program, "run", "-p", "hello"}
	timedRow("`run -p`, with a model on loopback", stages[0].process("Done.", os.DevNull, run...), stages[1].process("Done.", os.DevNull, run...))
}
