// Package agenttest is a scripted model, for testing what an agent may do
// under your own policy. It needs no key and no network.
package agenttest

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"

	"github.com/callgate/callgate/effect"
	"github.com/callgate/callgate/model"
)

// A Turn is one reply of the model.
type Turn struct {
	Thinking, Text string
	// Calls are made side by side. One without an ID is given one.
	Calls []effect.Call
	// Stop is tool_use or end_turn if empty.
	Stop model.StopReason

	// The rest are faults. Over HTTP the client may ask again, which takes the next turn.

	// Status, if not 0, refuses the request with that HTTP status.
	Status int
	// Cut breaks the stream off in the middle of its last block.
	Cut bool
	// Overloaded ends the stream, once it has begun, with an error event.
	Overloaded bool
}

// Say returns a turn that ends with text.
func Say(text string) Turn { return Turn{Text: text} }

// Use returns a turn that calls a tool.
func Use(tool string, input effect.Input) Turn {
	return Turn{Calls: []effect.Call{{Tool: tool, Input: input}}}
}

// Bash returns a turn that runs a command.
func Bash(command string) Turn { return Use("Bash", effect.Input{"command": command}) }

// A Model replies with its turns in order, whoever asks, and then says "Done."
// It is a [model.Model], and an [net/http.Handler] for the Messages API.
type Model struct {
	mu       sync.Mutex
	turns    []Turn
	requests []model.Request
}

// Script returns a model with these turns.
func Script(turns ...Turn) *Model { return &Model{turns: turns} }

// Requests returns the requests so far.
func (m *Model) Requests() []model.Request {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.requests)
}

// Results returns the tool results that the model has been sent, each once, in order.
func (m *Model) Results() (results []model.Block) {
	seen := map[string]bool{}
	for _, req := range m.Requests() {
		for _, message := range req.Messages {
			for _, block := range message.Content {
				if block.Type == model.ToolResultBlock && !seen[block.ToolUseID] {
					seen[block.ToolUseID], results = true, append(results, block)
				}
			}
		}
	}
	return results
}

// Generate returns the next turn. A turn with a fault is an error.
func (m *Model) Generate(ctx context.Context, req model.Request, onDelta func(model.Delta)) (model.Response, error) {
	turn, resp, err := m.next(req)
	if err = cmp.Or(err, context.Cause(ctx)); err != nil {
		return model.Response{}, err
	}
	if turn.Status != 0 || turn.Cut || turn.Overloaded {
		return model.Response{}, &model.Error{Status: turn.Status, Type: errorType(turn.Status), Message: scriptedFault}
	}
	if turn.Text != "" && onDelta != nil {
		onDelta(model.Delta{Text: turn.Text})
	}
	return resp, nil
}

func (m *Model) next(req model.Request) (Turn, model.Response, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	turn, n := Say("Done."), len(m.requests)
	if n < len(m.turns) {
		turn = m.turns[n]
	}
	req.Messages = slices.Clone(req.Messages)
	m.requests = append(m.requests, req)

	resp := model.Response{ID: fmt.Sprintf("msg_%d", n), Model: req.Model, StopReason: model.EndTurn, Usage: model.Usage{InputTokens: 10, OutputTokens: 5}}
	if turn.Thinking != "" {
		resp.Content = append(resp.Content, model.Block{Type: model.ThinkingBlock, Thinking: &turn.Thinking, Signature: "scripted"})
	}
	if turn.Text != "" {
		resp.Content = append(resp.Content, model.Text(turn.Text)...)
	}
	for i, call := range turn.Calls {
		input, err := json.Marshal(call.Input.Clone())
		if err != nil {
			return turn, resp, err
		}
		resp.Content = append(resp.Content, model.Block{Type: model.ToolUseBlock, ID: cmp.Or(call.ID, fmt.Sprintf("toolu_%d_%d", n, i)), Name: call.Tool, Input: input})
		resp.StopReason = model.ToolUse
	}
	resp.StopReason = cmp.Or(turn.Stop, resp.StopReason)
	return turn, resp, checkPairs(req.Messages)
}

// checkPairs refuses, as the API does, a conversation with an empty message or a call that is not answered at once.
func checkPairs(messages []model.Message) error {
	for i, message := range messages {
		if len(message.Content) == 0 {
			return fmt.Errorf("message %d is empty", i)
		}
		for _, call := range message.Content {
			if call.Type == model.ToolUseBlock && (i+1 == len(messages) ||
				!slices.ContainsFunc(messages[i+1].Content, func(b model.Block) bool { return b.ToolUseID == call.ID })) {
				return fmt.Errorf("the call %s has no result in the next message", call.ID)
			}
		}
	}
	return nil
}
