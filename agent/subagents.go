package agent

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/callgate/callgate"
	"github.com/callgate/callgate/agent/tools"
	"github.com/callgate/callgate/hook"
	"github.com/callgate/callgate/model"
)

// A Definition describes a kind of subagent. It can only narrow what its parent may do.
type Definition struct {
	// Description tells the parent when to use it, and Prompt is its system prompt.
	Description string `json:"description"`
	Prompt      string `json:"prompt"`
	// Tools, DisallowedTools, PermissionMode and Hooks are as in [callgate.Subagent].
	Tools           []string      `json:"tools"`
	DisallowedTools []string      `json:"disallowedTools"`
	PermissionMode  callgate.Mode `json:"permissionMode"`
	Hooks           []hook.Hook   `json:"-"`
	// Model is the parent's if it is empty or "inherit".
	Model string `json:"model"`
	// MaxTurns is the session's if it is 0.
	MaxTurns int `json:"maxTurns"`
}

const generalPurpose = "general-purpose"

func builtinAgents() map[string]Definition {
	const report = "You work for another agent, which sees only your last reply. Put all that it needs there."
	return map[string]Definition{
		generalPurpose: {Description: "Does a task of several steps.", Prompt: defaultPrompt + "\n\n" + report},
		"Explore":      {Description: "Finds things out about the code, and changes nothing.", Prompt: "Find out what you are asked, by reading and searching. " + report, PermissionMode: callgate.Plan},
		"Plan":         {Description: "Works out how to make a change, and changes nothing.", Prompt: "Work out a plan for what you are asked. " + report, PermissionMode: callgate.Plan},
	}
}

type callerKey struct{}

// A caller is the thread that makes a call, which the Agent tool needs to know.
type caller struct {
	*thread
	run *run
}

func withCaller(ctx context.Context, t *thread, r *run) context.Context {
	return context.WithValue(ctx, callerKey{}, caller{t, r})
}

func (s *Session) agentTool() tools.Tool {
	description := "Hands a task to a subagent, and returns its report. It knows only what your prompt says. The types are:"
	for _, name := range slices.Sorted(maps.Keys(s.agents)) {
		description += "\n- " + name + ": " + s.agents[name].Description
	}
	return tools.Tool{
		Name: "Agent", Description: description, Run: delegate,
		Schema: tools.Schema("description string The task in a few words", "prompt string The whole task", "subagent_type? string general-purpose by default",
			`model? {"type":"string","enum":["sonnet","opus","haiku"]}`),
	}
}

func delegate(ctx context.Context, use tools.Use) (model.Content, error) {
	parent := ctx.Value(callerKey{}).(caller)
	kind, prompt := cmp.Or(strings.TrimSpace(use.Input.String("subagent_type")), generalPurpose), use.Input.String("prompt")
	def, known := parent.agents[kind]
	switch {
	case !known:
		return nil, fmt.Errorf("there is no subagent %q: the types are %s", kind, strings.Join(slices.Sorted(maps.Keys(parent.agents)), ", "))
	case parent.depth >= parent.opts.MaxDepth:
		return nil, fmt.Errorf("subagents can be nested only %d deep: do the task yourself", parent.opts.MaxDepth)
	case strings.TrimSpace(prompt) == "":
		return nil, fmt.Errorf("the field %q is required", "prompt")
	case use.Input.String("isolation") != "":
		return nil, fmt.Errorf("isolation %q is not supported", use.Input.String("isolation"))
	}
	gate, err := parent.gate.Child(callgate.Subagent{
		ID: newID(), Type: kind, PermissionMode: def.PermissionMode, Tools: def.Tools, DisallowedTools: def.DisallowedTools, Hooks: def.Hooks,
	})
	if err != nil {
		return nil, fmt.Errorf("the subagent %s cannot start: %w", kind, err)
	}
	child := &thread{Session: parent.Session, gate: gate, model: parent.model, system: parent.systemPrompt(def.Prompt),
		maxTurns: cmp.Or(def.MaxTurns, parent.opts.MaxTurns), parent: use.ID, depth: parent.depth + 1}
	if name := cmp.Or(use.Input.String("model"), def.Model, "inherit"); name != "inherit" {
		child.model = model.Name(name)
	}
	last, _, err := child.answer(ctx, parent.run, model.Text(prompt))
	if err != nil {
		return nil, fmt.Errorf("the subagent did not finish: %w\n%s", err, last.Content)
	}
	return model.Text(tools.Clip(last.Content.String())), nil
}
