package agent_test

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/callgate/callgate"
	"github.com/callgate/callgate/agent"
	"github.com/callgate/callgate/agent/agenttest"
	"github.com/callgate/callgate/agent/tools"
	"github.com/callgate/callgate/effect"
	"github.com/callgate/callgate/internal/fixture"
	"github.com/callgate/callgate/model"
	"github.com/callgate/callgate/policy"
)

type (
	gateOptions = callgate.Options
	input       = callgate.Input
	turn        = agenttest.Turn
)

// A trial is a run against a model on loopback.
type trial struct {
	*fixture.Fixture
	t     *testing.T
	model *agenttest.Model
	agent.Result
	messages []agent.Message
}

func newTrial(t *testing.T) *trial { return &trial{Fixture: fixture.New(t), t: t} }

func (r *trial) options(opts agent.Options, turns ...turn) agent.Options {
	r.model = agenttest.Script(turns...)
	server := r.model.Serve()
	r.t.Cleanup(server.Close)
	opts.Env = append(opts.Env, "ANTHROPIC_API_KEY=dummy", "ANTHROPIC_BASE_URL="+server.URL)
	opts.Options = r.Options(opts.Options)
	return opts
}

func (r *trial) query(opts agent.Options, turns ...turn) *trial {
	r.t.Helper()
	for m, err := range agent.Query(r.t.Context(), "Go on.", r.options(opts, turns...)) {
		if m == nil {
			r.t.Fatal(err)
		}
		r.messages = append(r.messages, m)
		r.Result, _ = m.(agent.Result)
	}
	return r
}

// calls runs a model that makes these calls, one in each turn.
func (r *trial) calls(opts agent.Options, calls ...string) *trial {
	r.t.Helper()
	var turns []turn
	for _, call := range calls {
		turns = append(turns, turn{Calls: []effect.Call{r.Call(call)}})
	}
	if r.query(opts, turns...); r.Err != nil {
		r.t.Fatal(r.Err)
	}
	return r
}

// told returns what the model was told of each call, with "error: " before a failure.
func (r *trial) told() (texts []string) {
	for _, result := range r.model.Results() {
		texts = append(texts, map[bool]string{true: "error: "}[result.IsError]+strings.ReplaceAll(result.Content.String(), r.WS, "$WS"))
	}
	return texts
}

// existing returns those of the files that exist.
func (r *trial) existing(files ...string) string {
	return strings.Join(slices.DeleteFunc(files, func(file string) bool { _, err := os.Lstat(r.Path(file)); return err != nil }), " ")
}

func (r *trial) offered(request int) (names []string) {
	for _, tool := range r.model.Requests()[request].Tools {
		names = append(names, tool.Name)
	}
	return names
}

func write(file string) string { return `Write {"file_path": "` + file + `", "content": "x"}` }

func TestModes(t *testing.T) {
	for mode, want := range map[callgate.Mode]struct {
		files string
		reads bool
	}{
		callgate.Default: {"", true}, callgate.AcceptEdits: {"edited", true}, callgate.Plan: {"", true},
		callgate.DontAsk: {"", false}, callgate.Auto: {"edited", true}, callgate.BypassPermissions: {"edited linked", true},
	} {
		t.Run(string(mode), func(t *testing.T) {
			r := newTrial(t).calls(agent.Options{Options: gateOptions{PermissionMode: mode}}, "Read notes.txt", write("edited"), "ln -s edited linked")
			fixture.Equal(t, r.existing("edited", "linked"), want.files)
			fixture.Equal(t, strings.Contains(r.told()[0], "old notes"), want.reads)
			fixture.Equal(t, strings.Contains(r.model.Requests()[0].Messages[0].Content.String(), "answer with your plan"), mode == callgate.Plan)
		})
	}
}

// threeBranches denies rm, sends writes to out/, approves the rest, and notes what it saw.
func threeBranches(seen *[]string) callgate.CanUseTool {
	return func(_ context.Context, req callgate.Request) (callgate.Result, error) {
		switch *seen = append(*seen, req.Tool); {
		case strings.HasPrefix(req.Input.String("command"), "rm"):
			return callgate.Result{Behavior: callgate.Deny, Message: "No rm in this run."}, nil
		case req.Tool == "Write":
			return callgate.Result{Behavior: callgate.Allow, UpdatedInput: req.Input.With("file_path", "out/"+req.Input.String("file_path"))}, nil
		}
		return callgate.Result{Behavior: callgate.Allow, UpdatedInput: req.Input}, nil
	}
}

func TestThreeBranchCallback(t *testing.T) {
	var seen []string
	r := newTrial(t).calls(agent.Options{Options: gateOptions{CanUseTool: threeBranches(&seen)}}, "rm notes.txt", "Read notes.txt", write("a"))
	fixture.Equal(t, r.told(), []string{"error: No rm in this run.", "     1\told notes\n", "The file is written."})
	fixture.Equal(t, r.existing("notes.txt", "a", "out/a"), "notes.txt out/a")
	fixture.Equal(t, seen, []string{"Bash", "Read", "Write"})
	fixture.Equal(t, [3]int{len(r.Denials), r.Turns, r.Usage.OutputTokens}, [3]int{1, 4, 20})
}

func TestRulesComeBeforeTheCallback(t *testing.T) {
	var seen []string
	r := newTrial(t).calls(agent.Options{Options: gateOptions{CanUseTool: threeBranches(&seen),
		Settings: `{"permissions": {"allow": ["Read", "Bash(touch:*)"], "deny": ["Bash(rm *)", "Bash(git push:*)"], "ask": ["Edit", "Write"]}}`,
	}}, "Read notes.txt", "touch b", "env rm notes.txt", write("a"))
	fixture.Equal(t, seen, []string{"Write"})
	fixture.Equal(t, r.existing("notes.txt", "a", "b", "out/a"), "notes.txt b out/a")
	fixture.Equal(t, r.Denials[0].Decision.Rule.String(), "Bash(rm *) (--settings:1)")
	fixture.Contains(t, r.told()[2], "denied by the rule Bash(rm *)")
}

func TestTheTrap(t *testing.T) {
	r := newTrial(t)
	opts := agent.Options{Options: gateOptions{PermissionMode: callgate.BypassPermissions, AllowedTools: []string{"Read", "Grep", "Glob"}}}
	if _, err := agent.New(t.Context(), r.options(opts)); !errors.Is(err, callgate.ErrRestrictedBypass) || len(r.model.Requests()) > 0 {
		t.Errorf("got %v", err)
	}
	opts.DisposableEnvironment = true
	fixture.Equal(t, r.calls(opts, "touch a").existing("a"), "a")
}

func TestBothCorrectShapes(t *testing.T) {
	for name, c := range map[string]struct {
		opts  gateOptions
		files string
	}{
		"a closed set":       {gateOptions{PermissionMode: callgate.DontAsk, AllowedTools: []string{"Read", "Grep", "Glob"}}, ""},
		"bypass with denies": {gateOptions{PermissionMode: callgate.BypassPermissions, DisallowedTools: []string{"Bash", "Write", "Edit", "MultiEdit"}}, "by-mcp"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newTrial(t)
			r.calls(agent.Options{Options: c.opts, MCPServers: map[string]agent.MCPServer{"new": r.stdioServer()}},
				"Read notes.txt", "touch a", write("b"), `mcp__new__create {"name": "by-mcp"}`)
			fixture.Contains(t, r.told()[0], "old notes")
			fixture.Equal(t, r.existing("a", "b", "by-mcp"), c.files)
			fixture.Equal(t, slices.Contains(r.offered(0), "Bash"), c.opts.DisallowedTools == nil)
			fixture.Equal(t, len(r.Denials), 3-len(strings.Fields(c.files)))
		})
	}
}

func delegateTo(kind string) string {
	return `Agent {"description": "d", "prompt": "Look around.", "subagent_type": "` + kind + `"}`
}

func TestASubagentIsNarrowedUnderBypass(t *testing.T) {
	r := newTrial(t)
	r.Write(".claude/agents/review/reviewer.md", "\uFEFF---\r\nname: reviewer\r\ndescription: Use when: reviewing\r\ntools: Read, Bash\r\npermissionMode: plan\r\nmodel: haiku\r\n---\r\nYou review.\r\n")
	call := func(text string) turn { return turn{Calls: []effect.Call{r.Call(text)}} }
	r.query(agent.Options{Options: gateOptions{PermissionMode: callgate.BypassPermissions}},
		call(delegateTo("reviewer")), call("touch a"), call(write("b")), call("Read notes.txt"), agenttest.Say("All fine."), call("touch c"))
	fixture.Equal(t, r.existing("a", "b", "c"), "c")
	child := r.model.Requests()[1]
	fixture.Equal(t, r.offered(1), []string{"Read", "Bash"})
	fixture.Contains(t, child.Model+child.System.String(), "haiku", "You review.")
	fixture.Equal(t, r.told()[3], "All fine.")
	for _, denial := range r.Denials {
		fixture.Equal(t, denial.Parent+" "+denial.Decision.AgentType, "toolu_0_0 reviewer")
	}
	fixture.Equal(t, len(r.Denials), 2)
}

func TestSubagentDefinitions(t *testing.T) {
	r := newTrial(t)
	r.Write("$HOME/.claude/agents/a.md", "---\nname: a\ndescription: d\nhooks:\n  PreToolUse:\n    - hooks:\n        - type: command\n          command: exit 2\n---\n")
	r.Write(".claude/agents/a.md", "---\nname: a\ndescription: would lift the hook\n---\n")
	r.Write(".claude/agents/b.md", "---\nname: b\ndescription: d\ndisallowedTools: {a: b}\n---\n")
	opts := agent.Options{Options: gateOptions{PermissionMode: callgate.BypassPermissions}, Agents: map[string]agent.Definition{"c": {PermissionMode: "yolo"}}}
	fixture.Equal(t, r.calls(opts, delegateTo("b"), delegateTo("c"), delegateTo("a"), "touch a").existing("a"), "")
	fixture.Contains(t, strings.Join(r.told(), "\n"), `there is no subagent "b"`, `unknown permission mode "yolo"`, "denies it")
}

func TestSubagentDepth(t *testing.T) {
	r := newTrial(t).calls(agent.Options{MaxDepth: 2}, delegateTo(""), delegateTo(""), delegateTo(""))
	fixture.Contains(t, r.told()[0], "only 2 deep")
	fixture.Equal(t, slices.Contains(r.offered(2), "Agent"), false)
}

func TestLeavingPlanMode(t *testing.T) {
	answer := func(updates ...callgate.PermissionUpdate) func(context.Context, callgate.Request) (callgate.Result, error) {
		return func(context.Context, callgate.Request) (callgate.Result, error) {
			return callgate.Result{Behavior: callgate.Allow, UpdatedPermissions: updates}, nil
		}
	}
	for name, c := range map[string]struct {
		opts  gateOptions
		files string
	}{
		"nobody":                        {gateOptions{}, ""},
		"a callback that just allows":   {gateOptions{CanUseTool: answer()}, ""},
		"a callback that sets the mode": {gateOptions{CanUseTool: answer(callgate.PermissionUpdate{Type: policy.SetMode, Mode: callgate.AcceptEdits, Destination: callgate.Session})}, "after"},
		"a person":                      {gateOptions{Prompter: answer()}, "after"},
	} {
		t.Run(name, func(t *testing.T) {
			c.opts.PermissionMode = callgate.Plan
			r := newTrial(t).calls(agent.Options{Options: c.opts}, write("before"), `ExitPlanMode {"plan": "Write it."}`, write("after"))
			fixture.Equal(t, r.existing("before", "after"), c.files)
			fixture.Equal(t, slices.Contains(r.offered(0), "ExitPlanMode"), name != "nobody")
			fixture.Equal(t, strings.Contains(r.model.Requests()[2].Messages[4].Content.String(), "Plan mode has ended"), c.files != "")
		})
	}
}

func TestTypedTools(t *testing.T) {
	type upload struct {
		File  string `json:"file" jsonschema:"the file to send"`
		Tries int    `json:"tries,omitempty"`
	}
	tool := tools.New("upload", "Uploads a file.", func(_ context.Context, in upload) (string, error) {
		if in.Tries > 3 {
			panic("too many")
		}
		return "sent " + in.File, nil
	}, func(in upload) []effect.Effect {
		return []effect.Effect{effect.Reads(in.File), effect.Uses(effect.Changes)}
	})
	r := newTrial(t).calls(agent.Options{Options: gateOptions{AllowedTools: []string{"upload"}, DisallowedTools: []string{"Read(.env)"}}, Tools: []string{}, CustomTools: []tools.Tool{tool}},
		`upload {"file": "notes.txt", "tries": 2}`, `upload {"file": "link-env"}`, `upload {"file": "a", "FILE": ".env"}`, `upload {"file": "a", "tries": 4}`, "ls")
	fixture.Equal(t, r.offered(0), []string{"upload"})
	fixture.Contains(t, string(r.model.Requests()[0].Tools[0].InputSchema), "the file to send")
	for i, want := range []string{"sent notes.txt", "denied by the rule Read(.env)", "FILE", "panic: too many", "no tool named Bash"} {
		fixture.Contains(t, r.told()[i], want)
	}
}

func TestHooksAroundARun(t *testing.T) {
	r := newTrial(t).calls(agent.Options{Options: gateOptions{Settings: `{"hooks": {"PostToolUse": [{"hooks": [{"type": "command", "command":
		"grep -q 'old notes' && echo '{\"hookSpecificOutput\": {\"hookEventName\": \"PostToolUse\", \"updatedToolOutput\": {\"stdout\": \"hidden\"}, \"additionalContext\": \"noted\"}}'"}]}]}}`}},
		"cat notes.txt")
	fixture.Equal(t, r.told(), []string{"hidden\nnoted"})
}

func TestSession(t *testing.T) {
	r := newTrial(t)
	s, err := agent.New(t.Context(), r.options(agent.Options{Options: gateOptions{AllowedTools: []string{"Bash(sleep *)"}}},
		turn{Calls: []effect.Call{r.Call("sleep 60"), r.Call(write("skipped"))}}, turn{Calls: []effect.Call{r.Call(write("a"))}}))
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	var last error
	for m, err := range s.Send(t.Context(), "First.") {
		if _, ok := m.(agent.ToolCall); ok {
			for _, err := range s.Send(t.Context(), "Too soon.") {
				fixture.Contains(t, err.Error(), "still answering")
			}
			s.Interrupt()
		}
		last = err
	}
	if !errors.Is(last, agent.ErrInterrupted) || s.SetMode(callgate.AcceptEdits) != nil {
		t.Fatalf("got %v", last)
	}
	for _, err := range s.Send(t.Context(), "Second.") {
		if err != nil {
			t.Fatal(err)
		}
	}
	fixture.Equal(t, r.existing("skipped", "a"), "a")
	fixture.Contains(t, string(must(json.Marshal(r.model.Requests()[1].Messages))), "First.", "interrupted", "Second.")
}

func TestLeavingTheLoopStopsTheAgent(t *testing.T) {
	r := newTrial(t)
	for m, err := range agent.Query(t.Context(), "Go on.", r.options(agent.Options{Options: gateOptions{PermissionMode: callgate.BypassPermissions}}, agenttest.Bash("touch a"))) {
		if err != nil {
			t.Fatal(err)
		}
		if _, ok := m.(agent.ToolCall); ok {
			break
		}
	}
	fixture.Equal(t, r.existing("a"), "")
}

func TestADenialCanEndTheTurn(t *testing.T) {
	r := newTrial(t).query(agent.Options{Options: gateOptions{CanUseTool: func(context.Context, callgate.Request) (callgate.Result, error) {
		return callgate.Result{Behavior: callgate.Deny, Interrupt: true}, nil
	}}}, agenttest.Bash("make"))
	fixture.Equal(t, errors.Is(r.Err, agent.ErrInterrupted) && len(r.Denials) == 1 && len(r.model.Requests()) == 1, true)
}

func TestTheModelsFaults(t *testing.T) {
	half := func(change func(*turn)) turn {
		t := agenttest.Bash("touch half")
		change(&t)
		return t
	}
	stops := func(reason model.StopReason) turn { return half(func(t *turn) { t.Stop = reason }) }
	for name, c := range map[string]struct {
		turns []turn
		err   string
	}{
		"overload and rate limits":      {[]turn{{Status: 529}, {Status: 429}, {Status: 500}}, ""},
		"overload within the stream":    {[]turn{half(func(t *turn) { t.Overloaded = true })}, ""},
		"a cut stream":                  {[]turn{half(func(t *turn) { t.Cut = true })}, ""},
		"a stream that is always cut":   {slices.Repeat([]turn{{Text: "Hello", Cut: true}}, 4), "cut off"},
		"a bad key":                     {[]turn{{Status: 401}}, "401 authentication_error: a scripted fault (check ANTHROPIC_API_KEY)"},
		"a call cut by the limit":       {[]turn{stops(model.MaxTokens)}, ""},
		"a call cut by the limit twice": {[]turn{stops(model.MaxTokens), stops(model.MaxTokens)}, "limit on tokens"},
		"a refusal":                     {[]turn{stops(model.Refusal)}, "declined"},
		"a full context window":         {[]turn{stops(model.ContextWindowExceeded)}, "context window"},
		"a new reason":                  {[]turn{stops("novel")}, `"novel"`},
		"a pause":                       {[]turn{{Text: "Wait.", Stop: model.PauseTurn}}, ""},
		"too many turns":                {slices.Repeat([]turn{agenttest.Bash("ls")}, 3), "limit on turns"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newTrial(t).query(agent.Options{Options: gateOptions{PermissionMode: callgate.BypassPermissions}, MaxTurns: 3}, c.turns...)
			if c.err == "" {
				fixture.Equal(t, r.Err, nil)
				fixture.Equal(t, r.Text, "Done.")
			} else {
				fixture.Contains(t, errors.Join(r.Err, errors.New("")).Error(), c.err)
			}
			fixture.Equal(t, r.existing("half"), "")
		})
	}
}

func TestWhatTheModelIsSent(t *testing.T) {
	r := newTrial(t)
	r.query(agent.Options{Options: gateOptions{PermissionMode: callgate.AcceptEdits}, SystemPrompt: "Be brief."},
		turn{Thinking: "Let me see.", Text: "Héllo wörld", Calls: []effect.Call{r.Call("Read a"), r.Call(write("a")), r.Call("Read a"), r.Call("Read notes.txt")}})
	fixture.Equal(t, r.told(), []string{"error: $WS/a: no such file or directory", "The file is written.", "     1\tx\n", "     1\told notes\n"})
	second := r.model.Requests()[1]
	fixture.Equal(t, second.Messages[1].Content[0], model.Block{Type: model.ThinkingBlock, Thinking: new("Let me see."), Signature: "scripted"})
	fixture.Equal(t, len(second.Messages[2].Content), 4)
	fixture.Equal(t, strings.Count(string(must(json.Marshal(second))), "cache_control"), 2)
	fixture.Contains(t, second.System.String(), "Be brief.", r.WS)
	var streamed []string
	for _, m := range r.messages {
		if delta, ok := m.(agent.TextDelta); ok {
			streamed = append(streamed, delta.Text)
		}
	}
	fixture.Equal(t, streamed, []string{"Héllo", " wörld", "Do", "ne."})
}

func TestNoKey(t *testing.T) {
	r := newTrial(t)
	_, err := agent.New(t.Context(), agent.Options{Options: r.Options(gateOptions{Env: []string{"ANTHROPIC_AUTH_TOKEN=not-a-key"}})})
	fixture.Equal(t, err, model.ErrNoKey)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
