package callgate_test

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/callgate/callgate"
	"github.com/callgate/callgate/effect"
	"github.com/callgate/callgate/internal/fixture"
	"github.com/callgate/callgate/policy"
)

type (
	options = callgate.Options
	rules   = callgate.Permissions
	request = callgate.Request
	result  = callgate.Result
)

// check puts calls, each after its expected verdict, to a gate.
func check(t *testing.T, f *fixture.Fixture, g *callgate.Gate, cases ...string) {
	t.Helper()
	for _, c := range cases {
		want, call, _ := strings.Cut(c, " ")
		expect(t, want, g.Check(t.Context(), f.Call(call)), call)
	}
}

func noError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// answering returns a callback or prompter that always answers r, and counts its calls.
func answering(r result) (func(context.Context, request) (result, error), *atomic.Int32) {
	calls := new(atomic.Int32)
	return func(context.Context, request) (result, error) {
		calls.Add(1)
		return r, nil
	}, calls
}

func TestDecisionNamesItsRule(t *testing.T) {
	f := fixture.New(t)
	f.Write(".claude/settings.json", `{
  "permissions": {
    "deny": [
      "Bash(rm *)"
    ]
  },
  "callgate": {"messages": {"Bash(rm *)": "use scripts/rm.sh"}}
}`)
	call := f.Call("ls && sudo rm notes.txt")
	fixture.Equal(t, f.Gate(options{}).Decide(t.Context(), call), callgate.Decision{
		Behavior: callgate.Deny, Step: callgate.StepDenyRule, Matched: "rm notes.txt", Reason: "a deny rule matches",
		Message: "`rm notes.txt` is denied by the rule Bash(rm *). use scripts/rm.sh", Input: call.Input, Mode: callgate.Default,
		Rule: &policy.Rule{
			Text: "Bash(rm *)", Behavior: callgate.Deny, Source: callgate.ProjectSettings, Message: "use scripts/rm.sh",
			Position: effect.Position{File: f.Path(".claude/settings.json"), Line: 4, Col: 7},
		},
	})
	if (callgate.Decision{}).Allowed() {
		t.Error("the zero decision allows")
	}
}

func TestBadOptions(t *testing.T) {
	f := fixture.New(t)
	for want, opts := range map[string]options{
		`did you mean "acceptEdits"`:    {PermissionMode: "acceptedits"},
		"--permission-mode dontAsk":     {PermissionMode: callgate.BypassPermissions, AllowedTools: []string{"Read"}},
		`does not end with ")"`:         {DisallowedTools: []string{"Bash(rm *"}},
		"such as Bash(rm -rf)":          {Permissions: rules{Ask: []string{"rm -rf"}}},
		"unknown setting source":        {SettingSources: []callgate.Source{"user"}},
		"is not a directory":            {AdditionalDirectories: []string{"missing"}},
		"missing.json":                  {Settings: "missing.json"},
		"--settings:1:17: invalid JSON": {Settings: `{"permissions": ]`},
		"NoSettingsFiles cannot":        {NoSettingsFiles: true, Settings: "a.json"},
	} {
		if _, err := callgate.New(f.Options(opts)); err == nil {
			t.Errorf("no error for %s", want)
		} else {
			fixture.Contains(t, err.Error(), want)
		}
	}
}

func TestSetMode(t *testing.T) {
	f := fixture.New(t)
	g := f.Gate(options{AllowedTools: []string{"Read"}})
	noError(t, g.SetMode(callgate.AcceptEdits))
	check(t, f, g, "allow Write a.txt")
	if err := g.SetMode(callgate.BypassPermissions); !errors.Is(err, callgate.ErrRestrictedBypass) || g.Mode() != callgate.AcceptEdits {
		t.Errorf("a change to bypass gave %v, and the mode %s", err, g.Mode())
	}

	g = f.Gate(options{AllowedTools: []string{"Read"}, DisposableEnvironment: true})
	noError(t, g.SetMode(callgate.BypassPermissions))
	fixture.Contains(t, g.Decide(t.Context(), f.Call("make")).Reason, "the allow list was not consulted")
}

func TestCatalogue(t *testing.T) {
	g := fixture.New(t).Gate(options{DisallowedTools: []string{"Write,mcp__db Task", "Bash(rm *)"}})
	fixture.Equal(t, g.Tools([]string{"Bash", "Write", "Agent", "mcp__db__query", "mcp__web__get"}), []string{"Bash", "mcp__web__get"})
}

func TestCallbackSeesWhatRulesLeaveOpen(t *testing.T) {
	f := fixture.New(t)
	var seen []string
	g := f.Gate(options{
		Permissions: rules{Allow: []string{"Bash(make *)"}, Ask: []string{"Write"}, Deny: []string{"Bash(rm *)"}},
		CanUseTool: func(_ context.Context, req request) (result, error) {
			seen = append(seen, req.Input.String("command")+req.Input.String("file_path")+": "+string(req.Decision.Behavior))
			return result{Behavior: req.Decision.Behavior}, nil
		},
	})
	check(t, f, g, "allow make | tail", "deny rm a", "allow Read notes.txt", "allow make && cat notes.txt", "ask Write a", "ask npm test")
	fixture.Equal(t, seen, []string{"notes.txt: allow", "make && cat notes.txt: allow", "a: ask", "npm test: ask"})
}

func TestCallbackAnswers(t *testing.T) {
	f := fixture.New(t)
	command := func(line string) result {
		return result{Behavior: callgate.Allow, UpdatedInput: callgate.Input{"command": line}}
	}
	for _, c := range []struct {
		name, call string
		answer     result
		want       string
		step       callgate.Step
	}{
		{"allow", "make", result{Behavior: callgate.Allow}, "allow", callgate.StepCallback},
		{"allow clears an ask rule", "git push", result{Behavior: callgate.Allow}, "allow", callgate.StepCallback},
		{"allow clears a protected write", "Write .git/config", result{Behavior: callgate.Allow}, "allow", callgate.StepCallback},
		{"allow does not clear a possible deny", "$CMD x", result{Behavior: callgate.Allow}, "ask", callgate.StepDenyRule},
		{"allow does not clear a critical removal", "rmdir /usr", result{Behavior: callgate.Allow}, "ask", callgate.StepFloor},
		{"deny of a read", "ls", result{Behavior: callgate.Deny}, "deny", callgate.StepCallback},
		{"ask about a read", "ls", result{Behavior: callgate.Ask}, "ask", callgate.StepCallback},
		{"no answer", "ls", result{}, "deny", callgate.StepError},
		{"a rewrite", "make", command("make -n"), "allow", callgate.StepCallback},
		{"a rewrite that is denied", "make", command("sh -c 'rm x'"), "deny", callgate.StepDenyRule},
		{"a rewrite that raises a question", "make", command("git push"), "ask", callgate.StepAskRule},
		{"a rewrite with the same question", "git push", command("git push -n"), "allow", callgate.StepCallback},
		{"a rewrite with a second question", "git push", command("git push; echo x > .git/config"), "ask", callgate.StepFloor},
		{"a rewrite with another ask rule", "git push", command("git push; npm publish"), "ask", callgate.StepAskRule},
		{"a rewrite that settles a doubt", "$CMD x", command("ls x"), "allow", callgate.StepCallback},
		{"a malformed rewrite", "make", result{Behavior: callgate.Allow, UpdatedInput: callgate.Input{"cmd": "x"}}, "deny", callgate.StepError},
	} {
		callback, _ := answering(c.answer)
		g := f.Gate(options{CanUseTool: callback, Permissions: rules{Ask: []string{"Bash(git push *)", "Bash(npm publish *)"}, Deny: []string{"Bash(rm *)"}}})
		d := g.Check(t.Context(), f.Call(c.call))
		expect(t, c.want, d, c.name)
		if d.Step != c.step || d.Allowed() && c.answer.UpdatedInput != nil && (!d.Rewritten || !reflect.DeepEqual(d.Input, c.answer.UpdatedInput)) {
			t.Errorf("%s: %+v", c.name, d)
		}
	}
}

func TestCallbackCannotChangeTheInputUnseen(t *testing.T) {
	f := fixture.New(t)
	g := f.Gate(options{DisallowedTools: []string{"Bash(rm *)"}, CanUseTool: func(_ context.Context, req request) (result, error) {
		req.Input["command"] = "rm x"
		return result{Behavior: callgate.Allow}, nil
	}})
	fixture.Equal(t, g.Decide(t.Context(), f.Call("make")).Input, callgate.Input{"command": "make"})
}

func TestFailuresDeny(t *testing.T) {
	f := fixture.New(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	for _, c := range []struct {
		want   string
		answer func(context.Context, request) (result, error)
	}{
		{"no database", func(context.Context, request) (result, error) {
			return result{Behavior: callgate.Allow}, errors.New("no database")
		}},
		{"panic: boom", func(context.Context, request) (result, error) { panic("boom") }},
		{"context canceled", func(context.Context, request) (result, error) {
			cancel()
			return result{Behavior: callgate.Allow}, nil
		}},
	} {
		for _, opts := range []options{{Prompter: c.answer}, {CanUseTool: c.answer}, {PermissionMode: callgate.Auto, Classifier: classifier(c.answer)}} {
			g := f.Gate(opts)
			for range 2 { // the first failure must leave the gate usable
				d := g.Decide(ctx, f.Call("make"))
				fixture.Equal(t, d.Behavior, callgate.Deny)
				fixture.Contains(t, d.Message, c.want)
			}
		}
	}
}

type classifier func(context.Context, request) (result, error)

func (c classifier) Classify(ctx context.Context, req request) (result, error) { return c(ctx, req) }

func TestAutoMode(t *testing.T) {
	f := fixture.New(t)
	opts := options{PermissionMode: callgate.Auto, Permissions: rules{Ask: []string{"Bash(git push *)"}}}
	check(t, f, f.Gate(opts), "ask make", "allow Write a.txt", "allow ls")

	approve, calls := answering(result{Behavior: callgate.Allow})
	opts.Classifier = classifier(approve)
	check(t, f, f.Gate(opts), "allow make", "allow ls", "allow Write a.txt", "ask git push", "ask Write .git/config", "ask rm -rf ~")
	fixture.Equal(t, calls.Load(), 1)

	block, _ := answering(result{Behavior: callgate.Deny, Message: "too risky"})
	opts.Classifier, opts.CanUseTool = classifier(block), approve
	d := f.Gate(opts).Decide(t.Context(), f.Call("make"))
	fixture.Equal(t, [2]string{string(d.Step), d.Message}, [2]string{"classifier", "too risky"})
}

func TestPerson(t *testing.T) {
	f := fixture.New(t)
	d := f.Gate(options{}).Decide(t.Context(), f.Call("npm run build -- --watch"))
	fixture.Equal(t, d.Behavior, callgate.Deny)
	fixture.Equal(t, d.SuggestedRules(), []string{"Bash(npm run build *)"})
	fixture.Contains(t, d.Message, "nobody to ask")

	yes, asked := answering(result{Behavior: callgate.Allow})
	g := f.Gate(options{Prompter: yes, DisallowedTools: []string{"Bash(curl *)"}})
	for _, call := range []string{"make", "$CMD x", "rm -rf ~"} {
		fixture.Equal(t, g.Decide(t.Context(), f.Call(call)).String(), "allow: the user approves it"+map[bool]string{true: ": Bash(curl *) (--disallowedTools)"}[call == "$CMD x"])
	}
	check(t, f, g, "ask make")
	noError(t, g.SetMode(callgate.DontAsk))
	fixture.Equal(t, g.Decide(t.Context(), f.Call("make")).Behavior, callgate.Deny)
	fixture.Equal(t, asked.Load(), 3)
}

func TestAnApprovalYieldsToPlanModeSetMeanwhile(t *testing.T) {
	f := fixture.New(t)
	var g *callgate.Gate
	g = f.Gate(options{Prompter: func(context.Context, request) (result, error) {
		return result{Behavior: callgate.Allow}, g.SetMode(callgate.Plan)
	}})
	fixture.Equal(t, g.Decide(t.Context(), f.Call("make")).Step, callgate.StepPlan)
}

func TestAlwaysSettlesWaitingQuestions(t *testing.T) {
	f := fixture.New(t)
	var asked atomic.Int32
	g := f.Gate(options{Prompter: func(_ context.Context, req request) (result, error) {
		asked.Add(1)
		return result{Behavior: callgate.Allow, UpdatedPermissions: req.Decision.Suggestions}, nil
	}})
	var wg sync.WaitGroup
	for range 20 {
		wg.Go(func() { expect(t, "allow", g.Decide(t.Context(), f.Call("go test ./...")), "go test") })
	}
	wg.Wait()
	fixture.Equal(t, asked.Load(), 1)
	fixture.Contains(t, f.Read(".claude/settings.local.json"), `"Bash(go test *)"`)
}

func TestSuggestions(t *testing.T) {
	f := fixture.New(t)
	g := f.Gate(options{})
	for call, want := range map[string]string{
		"npm test -- --watch":                    "Bash(npm test *)",
		"for d in a b; do go vet ./$d; done":     "Bash(go vet *)",
		"git -C src add . && git commit -m x":    "Bash(git add *) Bash(git commit *)",
		"timeout 5 make lint > build/log":        "Bash(make lint *) Edit(./build/log)",
		"python3 tools/report.py --all":          "Bash(python3 tools/report.py *)",
		"python3 -m pytest -x":                   "Bash(python3 -m pytest *)",
		"rm 'my notes.txt'":                      "Bash(rm 'my notes.txt')",
		"sudo make install":                      "Bash(sudo make install)",
		"PYTHONPATH=. pytest":                    "Bash(PYTHONPATH=. pytest)",
		"Write app/[id]/a.ts":                    `Edit(./app/\[id\]/a.ts)`,
		"Read $HOME/notes.txt":                   "Read(~/notes.txt)",
		"WebFetch https://Example.test:8080/a":   "WebFetch(domain:example.test)",
		"mcp__db__query":                         "mcp__db__query",
		"python3 - <<'EOF'\nprint(1)\nEOF":       "",
		"python3 -c 'import os\nprint(os.name)'": "",
		"cat script | sh":                        "",
		"TOKEN=hunter2 make":                     "",
		"ls ~":                                   "",
		"a1 x; a2 x; a3 x; a4 x; a5 x; a6 x":     "",
	} {
		d := g.Check(t.Context(), f.Call(call))
		if got := strings.Join(d.SuggestedRules(), " "); got != want || d.Behavior != callgate.Ask {
			t.Errorf("%s: got %s with %q, want %q", call, d.Behavior, got, want)
		}
	}
}

func TestARefusedSearchComesBackMended(t *testing.T) {
	f := fixture.New(t)
	g := f.Gate(options{DisallowedTools: []string{"Read(./.env)", "Read(./secrets/**)"}})
	for call, want := range map[string]string{
		"grep -rn TOKEN . | head":       "grep -rn TOKEN . --exclude=.env --exclude-dir=secrets | head",
		"grep -r -- TOKEN src":          "grep -r --exclude=.env -- TOKEN src",
		"rg --hidden TOKEN":             "rg --hidden TOKEN -g '!.env' -g '!secrets'",
		"git grep --untracked old -- .": "git grep --untracked old -- . ':!.env' ':!*/.env' ':!secrets/*' ':!*/secrets/*'",
	} {
		_, retry, _ := strings.Cut(g.Decide(t.Context(), f.Call(call)).Message, "Leave the denied files out: ")
		fixture.Equal(t, retry, want)
		check(t, f, g, "allow "+want)
	}
}

func TestGrepIsToldWhatToLeaveOut(t *testing.T) {
	f := fixture.New(t)
	g := f.Gate(options{Permissions: rules{Deny: []string{"Read(./.env)", "Read(~/.ssh/**)"}, Ask: []string{"Read(/secrets/**)"}}})
	fixture.Equal(t, g.Decide(t.Context(), f.Call(`Grep {"pattern": "x"}`)).Exclude, []string{f.Path("**/.env"), f.Path("secrets")})
	files := []string{"src/.ENV", "secrets/deep/token.txt", "link-key", "notes.txt"}
	fixture.Equal(t, slices.DeleteFunc(files, func(file string) bool { return g.Hides("Grep", file) }), []string{"notes.txt"})
}

func TestOwnTools(t *testing.T) {
	f := fixture.New(t)
	one := func(declare func(string) effect.Effect) func(callgate.Input) ([]effect.Effect, error) {
		return func(in callgate.Input) ([]effect.Effect, error) { return []effect.Effect{declare(in.String("a"))}, nil }
	}
	g := f.Gate(options{
		Permissions: rules{Allow: []string{"Edit(build/**)", "Bash(make *)"}, Deny: []string{"Read(./.env)", "Bash(rm *)", "WebFetch(domain:evil.test)"}},
		ToolEffects: map[string]func(callgate.Input) ([]effect.Effect, error){
			"Open": one(effect.Reads), "Save": one(effect.Writes), "Exec": one(effect.Runs), "Get": one(effect.Fetches),
			"Scan": one(effect.Searches), "Drop": one(effect.Removes),
			"Mute":   func(callgate.Input) ([]effect.Effect, error) { return nil, nil },
			"Broken": func(callgate.Input) ([]effect.Effect, error) { return nil, errors.New("bad input") },
		},
	})
	check(t, f, g, `allow Open {"a": "notes.txt"}`, `deny Open {"a": "link-env"}`, `ask Open {"a": "~/notes.txt"}`,
		`allow Save {"a": "build/a"}`, `ask Save {"a": "a"}`, `allow Exec {"a": "make"}`, `deny Exec {"a": "env rm x"}`,
		`deny Get {"a": "https://evil.test"}`, `deny Scan {"a": "src"}`, `allow Scan {"a": "docs"}`, `ask Drop {"a": "."}`,
		`ask Mute {}`, `deny Broken {}`, `ask Undeclared {}`)
}

func TestReadOnlyMCPToolsInPlanMode(t *testing.T) {
	g := fixture.New(t).Gate(options{PermissionMode: callgate.Plan, AllowedTools: []string{"mcp__db"}})
	expect(t, "allow", g.Check(t.Context(), callgate.Call{Tool: "mcp__db__get", ReadOnly: true}), "an allowed read")
	expect(t, "ask", g.Check(t.Context(), callgate.Call{Tool: "mcp__web__get", ReadOnly: true}), "another read")
	expect(t, "deny", g.Check(t.Context(), callgate.Call{Tool: "mcp__db__put"}), "a write")
}

func TestChild(t *testing.T) {
	f := fixture.New(t)
	parent := f.Gate(options{PermissionMode: callgate.BypassPermissions, DisallowedTools: []string{"Bash(rm *)"}})
	check(t, f, must(parent.Child(callgate.Subagent{})), "allow make", "deny rm x")
	check(t, f, must(parent.Child(callgate.Subagent{PermissionMode: callgate.Plan})), "allow ls", "deny make")
	check(t, f, must(parent.Child(callgate.Subagent{PermissionMode: callgate.DontAsk, AllowedTools: []string{"Bash(make *)", "Bash(rm *)"}})), "allow make", "deny ls", "deny rm x")

	child := must(parent.Child(callgate.Subagent{Tools: []string{"Read", "Bash(git diff *)"}, DisallowedTools: []string{"Read(docs/**)"}}))
	check(t, f, child, "allow git diff | head", "deny git status", "deny git diff; cat notes.txt", "removed Write a", "deny Read docs/guide.md", "allow Read $OUT/data.txt")
	grandchild := must(child.Child(callgate.Subagent{PermissionMode: callgate.BypassPermissions, Tools: []string{"Read", "Write"}}))
	fixture.Equal(t, grandchild.Tools([]string{"Read", "Write", "Bash"}), []string{"Read"})

	// A child goes by the parent's present mode and rules.
	noError(t, parent.SetMode(callgate.Default))
	noError(t, parent.Update(policy.Add(callgate.Session, callgate.Deny, "Read(README.md)")))
	check(t, f, grandchild, "ask Read $OUT/data.txt", "deny Read README.md", "deny Read docs/guide.md")

	if _, err := parent.Child(callgate.Subagent{DisallowedTools: []string{"Bash(rm"}}); err == nil {
		t.Error("a child's broken deny rule was dropped")
	}
}

func TestChildIsAskedAboutOnceAndByName(t *testing.T) {
	f := fixture.New(t)
	var seen []string
	note := func(who string, b callgate.Behavior) func(context.Context, request) (result, error) {
		return func(_ context.Context, req request) (result, error) {
			seen = append(seen, who+" "+req.Decision.AgentID+" "+req.Decision.AgentType)
			return result{Behavior: b}, nil
		}
	}
	parent := f.Gate(options{CanUseTool: note("callback", callgate.Ask), Prompter: note("person", callgate.Allow)})
	d := must(parent.Child(callgate.Subagent{ID: "a1", Type: "reviewer", PermissionMode: callgate.AcceptEdits})).Decide(t.Context(), f.Call("make"))
	fixture.Equal(t, append(seen, string(d.Behavior)+" "+d.AgentID+" "+d.AgentType), []string{"callback a1 reviewer", "person a1 reviewer", "allow a1 reviewer"})
}

func TestConcurrentUse(t *testing.T) {
	f := fixture.New(t)
	g := f.Gate(options{DisallowedTools: []string{"Bash(rm *)", "Read(.env)"}})
	child := must(g.Child(callgate.Subagent{DisallowedTools: []string{"Bash(make *)"}}))
	var wg sync.WaitGroup
	for _, mode := range []callgate.Mode{callgate.Default, callgate.BypassPermissions, callgate.Plan, callgate.DontAsk} {
		wg.Go(func() {
			for range 50 {
				if err := errors.Join(g.SetMode(mode), g.Reload(), g.Update(policy.Add(callgate.Session, callgate.Allow, "Bash(go *)"))); err != nil {
					t.Error(err)
				}
				check(t, f, child, "deny git status; xargs rm", "deny grep -r x .", "deny make")
			}
		})
	}
	wg.Wait()
}
