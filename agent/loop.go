package agent

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/callgate/callgate"
	"github.com/callgate/callgate/agent/tools"
	"github.com/callgate/callgate/model"
)

// A thread is one agent's conversation: the main agent's, or a subagent's.
type thread struct {
	*Session
	gate          *callgate.Gate
	model, system string
	maxTurns      int
	// parent is the ID of the Agent call that started a subagent.
	parent string
	depth  int

	history []model.Message
	// planning is whether the model was last told that it is in plan mode.
	planning, planned bool
}

// answer lets the model work until it has nothing more to call.
func (t *thread) answer(ctx context.Context, r *run, prompt model.Content) (last model.Response, turns int, _ error) {
	for t.say(prompt); ; {
		if ctx.Err() != nil {
			return last, turns, context.Cause(ctx)
		}
		if turns == t.maxTurns && t.maxTurns > 0 {
			return last, turns, fmt.Errorf("%w (%d)", ErrMaxTurns, turns)
		}
		resp, err := t.generate(ctx, r)
		if err != nil {
			return last, turns, err
		}
		last, turns = resp, turns+1
		calls := t.record(&last)
		r.emit(Assistant{last, t.parent})
		switch last.StopReason {
		case model.EndTurn, model.StopSequence, model.ToolUse:
			if len(calls) == 0 {
				return last, turns, nil
			}
			t.say(t.useTools(ctx, r, calls))
		case model.PauseTurn: // the reply goes back as it is
		case model.MaxTokens:
			return last, turns, fmt.Errorf("%w: it reached the limit on tokens", ErrIncomplete)
		case model.ContextWindowExceeded:
			return last, turns, fmt.Errorf("%w: the conversation has filled the model's context window", ErrIncomplete)
		case model.Refusal:
			return last, turns, fmt.Errorf("%w: the model declined to go on", ErrIncomplete)
		default:
			return last, turns, fmt.Errorf("%w: it stopped for the reason %q", ErrIncomplete, last.StopReason)
		}
	}
}

// say adds to the user's side of the conversation. A change of mode is told
// there, as a change to the system prompt would void the cache.
func (t *thread) say(content model.Content) {
	if planning := t.gate.Mode() == callgate.Plan; planning != t.planning {
		t.planning, t.planned = planning, true
		content = slices.Concat(content, model.Text(t.planNotice()))
	}
	if last := len(t.history) - 1; last >= 0 && t.history[last].Role == "user" {
		content, t.history = slices.Concat(t.history[last].Content, content), t.history[:last]
	}
	t.history = append(t.history, model.Message{Role: "user", Content: content})
}

// generate asks once more, with more room, if the limit on tokens cuts a call short.
func (t *thread) generate(ctx context.Context, r *run) (resp model.Response, err error) {
	req := model.Request{Model: t.model, MaxTokens: t.opts.MaxTokens, System: model.Text(t.system), Messages: t.history, Thinking: t.opts.Thinking}
	for _, tool := range t.offered() {
		if tool.Schema == nil {
			tool.Schema = tools.Schema()
		}
		req.Tools = append(req.Tools, model.Tool{Name: tool.Name, Description: tool.Description, InputSchema: tool.Schema})
	}
	onDelta := func(d model.Delta) {
		if t.depth == 0 {
			r.emit(TextDelta{d})
		}
	}
	for again := true; ; again = false {
		resp, err = t.opts.Provider.Generate(ctx, req, onDelta)
		r.count(resp.Usage)
		if err != nil || !again || resp.StopReason != model.MaxTokens || !slices.ContainsFunc(resp.Content, isCall) {
			return resp, err
		}
		req.MaxTokens *= 2
		onDelta(model.Delta{Restart: true})
	}
}

func isCall(b model.Block) bool { return b.Type == model.ToolUseBlock }

// record adds a reply to the conversation, and returns the calls to make. An incomplete reply has none.
func (t *thread) record(resp *model.Response) (calls []model.Block) {
	resp.Content = slices.Clone(resp.Content)
	if !slices.Contains([]model.StopReason{model.ToolUse, model.EndTurn, model.StopSequence}, resp.StopReason) {
		resp.Content = slices.DeleteFunc(resp.Content, func(b model.Block) bool { return isCall(b) || b.Type == model.ThinkingBlock && b.Signature == "" })
	}
	for i, block := range resp.Content {
		if isCall(block) {
			calls = append(calls, block)
			if _, err := parseInput(block.Input); err != nil {
				resp.Content[i].Input = json.RawMessage("{}") // the API would not take it back
			}
		}
	}
	if len(resp.Content) > 0 && resp.StopReason != model.Refusal {
		t.history = append(t.history, model.Message{Role: "assistant", Content: resp.Content})
	}
	return calls
}

// offered returns the tools that the model is told of.
func (t *thread) offered() []tools.Tool {
	names := make([]string, len(t.tools))
	for i, tool := range t.tools {
		names[i] = tool.Name
	}
	names = t.gate.Tools(names)
	answerable := t.depth == 0 && t.answerable()
	var offered []tools.Tool
	for _, tool := range t.tools {
		switch {
		case len(names) == 0 || names[0] != tool.Name:
			continue
		case tool.Name == "AskUserQuestion" && !answerable:
		case tool.Name == "ExitPlanMode" && (!answerable || !t.planned && t.gate.Mode() != callgate.Plan):
		case tool.Name == "Agent" && t.depth >= t.opts.MaxDepth:
		default:
			offered = append(offered, tool)
		}
		names = names[1:]
	}
	return offered
}

func (s *Session) answerable() bool { return s.opts.Prompter != nil || s.opts.CanUseTool != nil }
