// Package agent runs a model with tools under a callgate gate. No tool runs except through the gate.
//
// [Query] runs one prompt to its end. [New] starts a [Session], which takes
// further prompts, changes of mode and interrupts.
package agent

import (
	"context"
	"encoding/json"
	"iter"

	"github.com/callgate/callgate"
	"github.com/callgate/callgate/agent/tools"
	"github.com/callgate/callgate/model"
)

// Options are a gate's options, and the agent's own.
type Options struct {
	callgate.Options

	// Model is a model's name, or "sonnet" (the default), "opus", "haiku" or "fable".
	Model string
	// Provider answers for the model. If nil, it is the Messages API, with
	// ANTHROPIC_API_KEY and ANTHROPIC_BASE_URL from the gate's environment.
	Provider model.Model
	// SystemPrompt replaces the default one, and AppendSystemPrompt adds to either.
	SystemPrompt, AppendSystemPrompt string
	// MaxTurns bounds the model's replies to one prompt. 0 is no bound.
	MaxTurns int
	// MaxTokens bounds one reply. It is 32,000 if 0.
	MaxTokens int
	// Thinking is the Messages API's thinking parameter, such as {"type": "adaptive"}.
	Thinking json.RawMessage

	// Tools names the built-in tools to offer. Nil is all of them.
	Tools []string
	// CustomTools are tools of your own.
	CustomTools []tools.Tool
	// MCPServers are started by name. Those of a trusted folder's .mcp.json are added, unless StrictMCPConfig is set.
	MCPServers      map[string]MCPServer
	StrictMCPConfig bool
	// Agents are subagents by name. They outrank those in .claude/agents.
	Agents map[string]Definition
	// MaxDepth bounds subagents within subagents. It is 3 if 0.
	MaxDepth int
}

// Query runs a prompt, and yields what happens: first an [Init], and last a
// [Result]. An error comes alone if the agent cannot start, and with the
// Result if the run ends badly. Leaving the loop stops the agent.
func Query(ctx context.Context, prompt string, opts Options) iter.Seq2[Message, error] {
	return func(yield func(Message, error) bool) {
		s, err := New(ctx, opts)
		if err != nil {
			yield(nil, err)
			return
		}
		defer s.Close()
		s.Send(ctx, prompt)(yield)
	}
}
