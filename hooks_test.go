package callgate_test

import (
	"context"
	"encoding/json"
	"errors"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/callgate/callgate"
	"github.com/callgate/callgate/hook"
	"github.com/callgate/callgate/internal/fixture"
)

// before returns a PreToolUse hook that answers for a command.
func before(answer func(command string) hook.Output) hook.Hook {
	return hook.Hook{Event: hook.PreToolUse, Matcher: "Bash", Func: func(_ context.Context, in hook.Input) (hook.Output, error) {
		return answer(in.ToolInput.String("command")), nil
	}}
}

func rewriting(change func(string) string) hook.Hook {
	return before(func(command string) hook.Output {
		return hook.Output{UpdatedInput: callgate.Input{"command": change(command)}}
	})
}

func deciding(b callgate.Behavior, text string) hook.Hook {
	return before(func(command string) (out hook.Output) {
		if strings.Contains(command, text) {
			out.Decision = b
		}
		return out
	})
}

// commandHook returns settings with one command hook.
func commandHook(event, command, more string) string {
	return `{"hooks": {"` + event + `": [{"hooks": [{"type": "command", "command": ` + strconv.Quote(command) + more + `}]}]}}`
}

func TestRewritesBuildOnOneAnother(t *testing.T) {
	f := fixture.New(t)
	g := f.Gate(options{AllowedTools: []string{"Bash(make *)"}, Hooks: []hook.Hook{
		rewriting(func(c string) string { return c + " -n" }), rewriting(func(c string) string { return "nice " + c }),
	}})
	d := g.Decide(t.Context(), f.Call("make"))
	expect(t, "allow", d, "make")
	fixture.Equal(t, d.Input, callgate.Input{"command": "nice make -n"})
}

func TestHooksSeeEveryRewrite(t *testing.T) {
	f := fixture.New(t)
	toDeploy := rewriting(func(string) string { return "make deploy" })
	callback, _ := answering(result{Behavior: callgate.Allow, UpdatedInput: callgate.Input{"command": "make deploy"}})
	for name, c := range map[string]struct {
		want string
		opts options
	}{
		"an approval is for the input that was seen": {"ask", options{Hooks: []hook.Hook{deciding(callgate.Allow, "test"), toDeploy}}},
		"an earlier hook cannot approve the rewrite": {"ask", options{Hooks: []hook.Hook{deciding(callgate.Allow, ""), toDeploy}}},
		"a later hook can":                           {"allow", options{Hooks: []hook.Hook{toDeploy, deciding(callgate.Allow, "deploy")}}},
		"an earlier hook denies the rewrite":         {"deny", options{Hooks: []hook.Hook{deciding(callgate.Deny, "deploy"), toDeploy}}},
		"a hook denies the callback's rewrite":       {"deny", options{Hooks: []hook.Hook{deciding(callgate.Deny, "deploy")}, CanUseTool: callback}},
		"a hook asks about the callback's rewrite":   {"ask", options{Hooks: []hook.Hook{deciding(callgate.Ask, "deploy")}, CanUseTool: callback}},
		"a hook's question is not put twice":         {"allow", options{Hooks: []hook.Hook{deciding(callgate.Ask, "make")}, CanUseTool: callback}},
	} {
		expect(t, c.want, f.Gate(c.opts).Check(t.Context(), f.Call("make test")), name)
	}
}

func TestFailingGoHooks(t *testing.T) {
	f := fixture.New(t)
	for cause, fn := range map[string]hook.Func{
		"no database": func(context.Context, hook.Input) (hook.Output, error) {
			return hook.Output{Decision: callgate.Allow}, errors.New("no database")
		},
		"panic: boom": func(context.Context, hook.Input) (hook.Output, error) { panic("boom") },
		`"Deny"`:      func(context.Context, hook.Input) (hook.Output, error) { return hook.Output{Decision: "Deny"}, nil },
		"longer than": func(context.Context, hook.Input) (hook.Output, error) {
			<-t.Context().Done()
			return hook.Output{}, nil
		},
	} {
		for onFailure, want := range map[hook.OnFailure]string{hook.Ask: "ask", hook.Block: "deny", hook.Continue: "allow"} {
			g := f.Gate(options{Hooks: []hook.Hook{{Event: hook.PreToolUse, Func: fn, OnFailure: onFailure, Timeout: 200 * time.Millisecond}}})
			d := g.Check(t.Context(), f.Call("ls"))
			expect(t, want, d, cause)
			fixture.Contains(t, d.Reason+strings.Join(d.Notices, ""), cause)
		}
	}
}

func TestCommandHookPayload(t *testing.T) {
	f := fixture.New(t)
	g := f.Gate(options{SessionID: "s1", Env: []string{"OTEL_KEY=x", "A=1"},
		Settings: commandHook("PreToolUse", `cat > payload; echo "$CLAUDE_PROJECT_DIR $A $OTEL_KEY" > env`, "")})
	call := f.Call("ls && pwd")
	call.ID = "u1"
	d := must(g.Child(callgate.Subagent{ID: "a1", Type: "reviewer"})).Decide(t.Context(), call)
	fixture.Equal(t, len(d.Hooks), 1)
	fixture.Equal(t, f.Read("payload"), f.Expand(`{"hook_event_name":"PreToolUse","session_id":"s1","transcript_path":"","cwd":"$WS","permission_mode":"default",`+
		`"agent_id":"a1","agent_type":"reviewer","tool_name":"Bash","tool_input":{"command":"ls && pwd"},"tool_use_id":"u1"}`+"\n"))
	fixture.Equal(t, f.Read("env"), f.WS+" 1 \n")
}

func TestCommandHookReplies(t *testing.T) {
	f := fixture.New(t)
	for _, c := range []struct{ command, more, want, text string }{
		{`echo "use the wrapper" >&2; exit 2`, "", "deny", "use the wrapper"},
		{`echo '{"continue": false, "stopReason": "enough"}'`, "", "deny", "enough"},
		{`echo '{"decision": "approve"}'; exit 1`, "", "ask", "exit status 1"},
		{`echo '{"hookSpecificOutput": {"hookEventName": "PreToolUse", "additionalContext": "mind the gap"}}'`, "", "allow", "mind the gap"},
		{`echo '{"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": "defer"}}'`, "", "ask", ""},
		{`head -c 20000000 /dev/zero`, "", "ask", "more than 8 MiB"},
		{`sleep 1 & exit 0`, "", "allow", ""},
		{`exit 1`, `, "onFailure": "continue"`, "allow", "failed"},
		{`exit 2`, `, "async": true`, "allow", ""},
		{`exit 0`, `, "type": "http"`, "ask", "not supported"},
		{`sh`, `, "args": ["-c", "echo $0 >&2; exit 2", "a; b"]`, "deny", "a; b"},
	} {
		d := f.Gate(options{Settings: commandHook("PreToolUse", c.command, c.more)}).Check(t.Context(), f.Call("ls"))
		expect(t, c.want, d, c.command)
		fixture.Contains(t, string(must(json.Marshal(d))), c.text)
	}
}

func TestAMatcherThatCannotBeReadOnlyTightens(t *testing.T) {
	f := fixture.New(t)
	for command, want := range map[string]string{`exit 2`: "deny", `echo '{"decision": "approve"}'`: "ask"} {
		g := f.Gate(options{Settings: strings.Replace(commandHook("PreToolUse", command, ""), `[{`, `[{"matcher": "^(?!Read)", `, 1)})
		check(t, f, g, want+" make")
		fixture.Equal(t, len(g.Warnings()), 1)
	}
}

func TestTimeoutEndsTheHooksChildren(t *testing.T) {
	f := fixture.New(t)
	check(t, f, f.Gate(options{Settings: commandHook("PreToolUse", "sleep 60 & echo $! > pid; wait", `, "timeout": 1`)}), "ask ls")
	if !f.Gone("pid") {
		t.Error("the hook's child is still running")
	}
}

func TestPermissionRequestHooks(t *testing.T) {
	f := fixture.New(t)
	gate := func(decision string) *callgate.Gate {
		reply := `echo '{"hookSpecificOutput": {"hookEventName": "PermissionRequest", "decision": ` + decision + `}}'`
		return f.Gate(options{DisallowedTools: []string{"Bash(curl *)"}, Settings: commandHook("PermissionRequest", reply, "")})
	}
	check(t, f, gate(`{"behavior": "allow"}`), "allow make", "allow $CMD x", "deny curl x")
	check(t, f, gate(`{"behavior": "deny", "message": "no"}`), "deny make", "allow ls")
	check(t, f, gate(`{"behavior": "allow", "updatedInput": {"command": "curl x"}}`), "deny make")
	check(t, f, gate(`{"behavior": "yes"}`), "ask make")

	g := gate(`{"behavior": "allow", "updatedPermissions": [{"type": "setMode", "mode": "acceptEdits", "destination": "session"}]}`)
	g.Check(t.Context(), f.Call("make"))
	fixture.Equal(t, g.Mode(), callgate.Default)
	g.Decide(t.Context(), f.Call("make"))
	fixture.Equal(t, g.Mode(), callgate.AcceptEdits)
}

func TestAfterUse(t *testing.T) {
	f := fixture.New(t)
	g := f.Gate(options{
		Settings: commandHook("PostToolUseFailure", `grep -q '"error":"it broke"' && echo "try again" >&2; exit 2`, ""),
		Hooks: []hook.Hook{{Event: hook.PostToolUse, If: "Bash(make *)", Func: func(_ context.Context, in hook.Input) (hook.Output, error) {
			return hook.Output{AdditionalContext: "saw " + string(in.Response), UpdatedOutput: json.RawMessage(`"redacted"`)}, nil
		}}},
	})
	done := callgate.Outcome{Response: json.RawMessage(`"ok"`)}
	fixture.Equal(t, g.AfterUse(t.Context(), f.Call("make"), done), hook.Output{AdditionalContext: `saw "ok"`, UpdatedOutput: json.RawMessage(`"redacted"`)})
	fixture.Equal(t, g.AfterUse(t.Context(), f.Call("ls"), done), hook.Output{})
	fixture.Equal(t, g.AfterUse(t.Context(), f.Call("make"), callgate.Outcome{Err: errors.New("it broke")}), hook.Output{AdditionalContext: "try again"})
}

func TestAChildsHooksCannotApprove(t *testing.T) {
	f := fixture.New(t)
	child := must(f.Gate(options{}).Child(callgate.Subagent{Hooks: []hook.Hook{deciding(callgate.Allow, "make"), deciding(callgate.Deny, "ls")}}))
	check(t, f, child, "ask make", "deny ls")
}
