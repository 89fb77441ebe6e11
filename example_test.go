package callgate_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"path"
	"strings"

	"github.com/callgate/callgate"
	"github.com/callgate/callgate/effect"
	"github.com/callgate/callgate/hook"
)

func Example() {
	gate, err := callgate.New(callgate.Options{
		NoSettingsFiles: true, // leave this out to apply .claude/settings.json too
		DisallowedTools: []string{"Bash(git push *)", "Read(./.env)"},
	})
	if err != nil {
		log.Fatal(err)
	}
	call := callgate.Call{Tool: "Bash", Input: callgate.Input{"command": "git -C src push"}}
	d := gate.Decide(context.Background(), call)
	fmt.Println(d.Allowed(), d.Rule.Text)
	// Output: false Bash(git push *)
}

// The calls that the other examples put to their gates.
var (
	readFile  = callgate.Call{Tool: "Read", Input: callgate.Input{"file_path": "src/api.ts"}}
	writeFile = callgate.Call{Tool: "Write", Input: callgate.Input{"file_path": "src/api.ts", "content": ""}}
	newMCP    = callgate.Call{Tool: "mcp__db__drop_table"}
)

func bash(command string) callgate.Call {
	return callgate.Call{Tool: "Bash", Input: callgate.Input{"command": command}}
}

// newGate returns a gate that goes by its options alone.
func newGate(opts callgate.Options) *callgate.Gate {
	opts.NoSettingsFiles = true
	gate, err := callgate.New(opts)
	if err != nil {
		log.Fatal(err)
	}
	return gate
}

// show prints the verdict on each call, and the step that reached it.
func show(gate *callgate.Gate, calls ...callgate.Call) {
	for _, call := range calls {
		d := gate.Check(context.Background(), call)
		what := strings.TrimSpace(call.Tool + " " + d.Input.String("command") + d.Input.String("file_path"))
		fmt.Printf("%s: %s (%s)\n", what, d.Behavior, d.Step)
	}
}

func Example_modes() {
	for _, mode := range []callgate.Mode{callgate.Default, callgate.AcceptEdits, callgate.Plan, callgate.DontAsk, callgate.Auto, callgate.BypassPermissions} {
		gate := newGate(callgate.Options{PermissionMode: mode})
		verdict := func(call callgate.Call) callgate.Behavior { return gate.Check(context.Background(), call).Behavior }
		fmt.Printf("%-17s read %-5s  write %-5s  npm test %s\n", mode, verdict(readFile), verdict(writeFile), verdict(bash("npm test")))
	}
	// Output:
	// default           read allow  write ask    npm test ask
	// acceptEdits       read allow  write allow  npm test ask
	// plan              read allow  write deny   npm test deny
	// dontAsk           read deny   write deny   npm test deny
	// auto              read allow  write allow  npm test ask
	// bypassPermissions read allow  write allow  npm test allow
}

// approve refuses rm, sends new files to a scratch folder, and approves the rest.
func approve(_ context.Context, req callgate.Request) (callgate.Result, error) {
	for _, e := range req.Effects {
		if e.Kind == effect.Run && e.Command.Name == "rm" {
			return callgate.Result{Behavior: callgate.Deny, Message: "Move files to the trash instead."}, nil
		}
	}
	if req.Tool == "Write" {
		scratch := path.Join("/tmp/agent-out", path.Clean("/"+req.Input.String("file_path")))
		return callgate.Result{Behavior: callgate.Allow, UpdatedInput: req.Input.With("file_path", scratch)}, nil
	}
	return callgate.Result{Behavior: callgate.Allow}, nil
}

// A callback can deny with a message, approve, or approve another input.
func ExampleCanUseTool() {
	show(newGate(callgate.Options{CanUseTool: approve}), bash("cd src && rm api.ts"), readFile, writeFile)
	// Output:
	// Bash cd src && rm api.ts: deny (callback)
	// Read src/api.ts: allow (callback)
	// Write /tmp/agent-out/src/api.ts: allow (callback)
}

var projectRules = callgate.Permissions{
	Allow: []string{"Read", "Glob", "Grep", "Bash(npm test:*)"},
	Deny:  []string{"Bash(rm *)", "Bash(git push:*)"},
	Ask:   []string{"Edit", "Write"},
}

func Example_rules() {
	show(newGate(callgate.Options{Permissions: projectRules}), bash("npm test"), bash("git push"), readFile, writeFile)
	// Output:
	// Bash npm test: allow (allow-rule)
	// Bash git push: deny (deny-rule)
	// Read src/api.ts: allow (allow-rule)
	// Write src/api.ts: ask (ask-rule)
}

// Rules come first. The callback gets what they leave open, and what they ask about.
func Example_rulesAndCallback() {
	gate := newGate(callgate.Options{Permissions: projectRules, CanUseTool: approve})
	show(gate, bash("npm test"), bash("rm -r src"), bash("npm install"), writeFile)
	// Output:
	// Bash npm test: allow (allow-rule)
	// Bash rm -r src: deny (deny-rule)
	// Bash npm install: allow (callback)
	// Write /tmp/agent-out/src/api.ts: allow (callback)
}

// An allow list under bypassPermissions would restrict nothing, so it is refused.
func Example_restrictedBypass() {
	opts := callgate.Options{PermissionMode: callgate.BypassPermissions, AllowedTools: []string{"Read", "Grep", "Glob"}, NoSettingsFiles: true}
	_, err := callgate.New(opts)
	fmt.Println(errors.Is(err, callgate.ErrRestrictedBypass))

	opts.DisposableEnvironment = true
	fmt.Println(newGate(opts).Decide(context.Background(), writeFile))
	// Output:
	// true
	// allow: bypassPermissions approves it; the allow list was not consulted
}

// Only the listed tools run, and nobody is asked. A tool that is added later is denied.
func Example_closedSet() {
	gate := newGate(callgate.Options{PermissionMode: callgate.DontAsk, AllowedTools: []string{"Read", "Grep", "Glob"}})
	show(gate, readFile, bash("ls"), newMCP)
	// Output:
	// Read src/api.ts: allow (allow-rule)
	// Bash ls: deny (mode)
	// mcp__db__drop_table: deny (mode)
}

// All runs but what is named. A tool that is added later is approved.
func Example_bypassWithDenies() {
	gate := newGate(callgate.Options{PermissionMode: callgate.BypassPermissions, DisallowedTools: []string{"Bash", "Write", "Edit", "MultiEdit"}})
	fmt.Println(gate.Tools([]string{"Bash", "Read", "Write", "Edit", "Grep"}))
	show(gate, writeFile, newMCP)
	// Output:
	// [Read Grep]
	// Write src/api.ts: deny (deny-rule)
	// mcp__db__drop_table: allow (mode)
}

// A subagent can be narrowed even under bypassPermissions.
func ExampleGate_Child() {
	parent := newGate(callgate.Options{PermissionMode: callgate.BypassPermissions})
	reviewer, err := parent.Child(callgate.Subagent{Type: "reviewer", PermissionMode: callgate.Plan})
	if err != nil {
		log.Fatal(err)
	}
	show(reviewer, readFile, writeFile)
	// Output:
	// Read src/api.ts: allow (built-in)
	// Write src/api.ts: deny (plan)
}

// Once your own tool says what it does, the same rules bind it.
func Example_ownTool() {
	gate := newGate(callgate.Options{
		AllowedTools: []string{"Upload"}, DisallowedTools: []string{"Read(./.env)"},
		ToolEffects: map[string]func(callgate.Input) ([]effect.Effect, error){
			"Upload": func(in callgate.Input) ([]effect.Effect, error) {
				return []effect.Effect{effect.Reads(in.String("file_path")), effect.Uses(effect.Changes)}, nil
			},
		},
	})
	show(gate, callgate.Call{Tool: "Upload", Input: callgate.Input{"file_path": "report.pdf"}},
		callgate.Call{Tool: "Upload", Input: callgate.Input{"file_path": ".env"}})
	// Output:
	// Upload report.pdf: allow (allow-rule)
	// Upload .env: deny (deny-rule)
}

func Example_hook() {
	freeze := hook.Hook{Event: hook.PreToolUse, If: "Bash(kubectl apply *)", Func: func(context.Context, hook.Input) (hook.Output, error) {
		return hook.Output{Decision: callgate.Deny, Reason: "Deployments are frozen."}, nil
	}}
	gate := newGate(callgate.Options{PermissionMode: callgate.BypassPermissions, Hooks: []hook.Hook{freeze}})
	show(gate, bash("kubectl -n web apply -k ."), bash("kubectl get pods"))
	// Output:
	// Bash kubectl -n web apply -k .: deny (hook)
	// Bash kubectl get pods: allow (mode)
}
