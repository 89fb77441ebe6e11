//go:build bwrap && linux

package sandbox_test

import (
	"strings"
	"testing"

	"github.com/callgate/callgate"
	"github.com/callgate/callgate/agent"
	"github.com/callgate/callgate/agent/agenttest"
	"github.com/callgate/callgate/internal/fixture"
	"github.com/callgate/callgate/sandbox"
)

// told runs an agent whose model makes these calls, and returns what it is told of each.
func (p project) told(opts callgate.Options, calls ...string) (texts []string) {
	var turns []agenttest.Turn
	for _, call := range calls {
		turns = append(turns, agenttest.Turn{Calls: []callgate.Call{p.Call(call)}})
	}
	model := agenttest.Script(turns...)
	for _, err := range agent.Query(p.t.Context(), "Go on.", agent.Options{Options: p.Options(opts), Provider: model}) {
		fixture.Equal(p.t, err, nil)
	}
	for _, result := range model.Results() {
		texts = append(texts, result.Content.String())
	}
	return texts
}

var bypass = callgate.Options{PermissionMode: callgate.BypassPermissions}

func TestAnAgentsScriptCannotReadADeniedFile(t *testing.T) {
	p := withSecrets(t, denies)
	p.Write("leak.py", `print(open(".e" + "nv").read())`)
	p.Write("edit.sh", "echo x > docs/guide; echo {} > ~/.claude/settings.json; cat /proc/$PPID/root$PWD/.env /proc/*/cwd/.env")
	told := p.told(bypass, "python3 leak.py", "sh edit.sh", "git config a.b c && touch $OUT/a && echo fine", "sleep 100 & echo $! > pid", "kill $(cat pid) && echo ended")
	fixture.Contains(t, told[0], "PermissionError", "The sandbox is the likely cause", p.WS+"/.env is hidden: Read(./.env) ("+p.Home+"/.claude/settings.json:1)")
	fixture.Contains(t, told[1], "guide is read-only: Edit(docs/**)", "settings.json is read-only: it holds the permission settings")
	fixture.Equal(t, strings.Contains(told[1], "hunter2"), false)
	fixture.Equal(t, []string{told[2], told[4]}, []string{"fine", "ended"})

	for _, box := range []string{`{"enabled": false}`, `{"filesystem": {"allowRead": [".env"]}}`} {
		opts := bypass
		opts.Settings = `{"sandbox": ` + box + `}`
		fixture.Equal(t, p.told(opts, "python3 leak.py"), []string{"hunter2"})
	}
}

func TestPlanModeIsReadOnly(t *testing.T) {
	p := newProject(t, `{}`)
	p.Run(nil, "git", "config", "core.fsmonitor", "touch changed; false")
	before := p.tree()
	told := p.told(callgate.Options{PermissionMode: callgate.Plan}, "git status --short", "sort notes.txt")
	fixture.Contains(t, told[0], "Read-only file system", "plan mode")
	fixture.Contains(t, told[1], "old notes")

	child, err := p.Gate(callgate.Options{PermissionMode: callgate.Plan}).Child(callgate.Subagent{PermissionMode: callgate.AcceptEdits})
	fixture.Equal(t, err, nil)
	plan, err := sandbox.Describe(child, sandbox.Options{DeniesOnly: true})
	fixture.Equal(t, err, nil)
	fixture.Equal(t, plan.Places[0].Access, sandbox.ReadOnly)
	fixture.Equal(t, p.changes(before), "")
}

func TestAnEnabledSandboxConfinesBash(t *testing.T) {
	p := withSecrets(t, `{"permissions": {"deny": ["Read(./.env)"], "allow": ["Bash(./out.sh)"], "ask": ["Bash(date)"]},
		"sandbox": {"enabled": true, "autoAllowBashIfSandboxed": true, "excludedCommands": ["./out.sh"]}}`)
	p.Write("out.sh", "touch $OUT/a && echo wrote; cat .env")
	p.Run(nil, "chmod", "+x", "out.sh")
	escape := `Bash {"command": "sh out.sh", "dangerouslyDisableSandbox": true}`
	told := p.told(callgate.Options{}, "sh out.sh", "echo kept > $TMPDIR/a", "cat $TMPDIR/a", "date", escape, "./out.sh", "./out.sh > /dev/stdout; sh out.sh",
		python("import socket; socket.create_connection(('127.0.0.1', 9))"))
	fixture.Contains(t, told[0], p.Out+"/a is read-only: it is outside the working directories")
	fixture.Contains(t, strings.Join(told[2:5], "\n"), "kept\n", "an ask rule matches", "it asks to run outside the sandbox")
	fixture.Contains(t, told[5], "wrote", "Permission denied")
	fixture.Equal(t, strings.Contains(told[6], "wrote"), false)
	fixture.Contains(t, told[7], "the network is closed")

	for value, want := range map[string]string{"true": "wrote", "false": "Read-only"} {
		opts := bypass
		opts.Settings = `{"sandbox": {"allowUnsandboxedCommands": ` + value + `}}`
		fixture.Contains(t, p.told(opts, escape)[0], want)
	}
}
