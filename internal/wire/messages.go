// Package wire speaks the JSON lines of the Agent SDK's executable.
package wire

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"strconv"
	"sync"

	"github.com/callgate/callgate"
	"github.com/callgate/callgate/agent"
	"github.com/callgate/callgate/model"
	"github.com/callgate/callgate/policy"
)

// object is a JSON object that is only ever written.
type object map[string]any

// A Writer writes an agent's messages, one on each line. It is safe for concurrent use.
type Writer struct {
	// ResultsOnly leaves out every message but the result.
	ResultsOnly bool

	mu      sync.Mutex
	enc     *json.Encoder
	session string
	count   int
}

// NewWriter returns a writer to w.
func NewWriter(w io.Writer) *Writer {
	enc := json.NewEncoder(w)
	enc.SetEscapeHTML(false)
	return &Writer{enc: enc}
}

func (w *Writer) write(o object) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if kind := o["type"]; w.session != "" && (kind == "system" || kind == "assistant" || kind == "user" || kind == "result") {
		// Each message needs a UUID of its own: the session's, with a count at its end.
		w.count++
		suffix := strconv.Itoa(w.count)
		o["session_id"], o["uuid"] = w.session, w.session[:max(0, len(w.session)-8)]+"00000000"[min(8, len(suffix)):]+suffix
	}
	return w.enc.Encode(o)
}

// Write writes a message, if the protocol has a form for it.
func (w *Writer) Write(m agent.Message) error {
	if init, ok := m.(agent.Init); ok {
		w.mu.Lock()
		w.session = init.SessionID
		w.mu.Unlock()
	}
	o := encode(m)
	if o == nil || w.ResultsOnly && o["type"] != "result" {
		return nil
	}
	return w.write(o)
}

func encode(m agent.Message) object {
	switch m := m.(type) {
	case agent.Init:
		servers := []object{}
		for _, name := range m.MCPServers {
			servers = append(servers, object{"name": name, "status": "connected"})
		}
		return object{"type": "system", "subtype": "init", "cwd": m.Dir, "model": m.Model, "tools": m.Tools, "mcp_servers": servers, "permissionMode": m.Mode}
	case agent.Assistant:
		return object{"type": "assistant", "parent_tool_use_id": orNull(m.Parent), "message": object{
			"id": m.ID, "type": "message", "role": "assistant", "model": m.Model, "content": append(model.Content{}, m.Content...), "stop_reason": m.StopReason, "usage": m.Usage,
		}}
	case agent.ToolCall:
		if !m.Decision.Allowed() {
			return object{"type": "system", "subtype": "permission_denied", "tool_name": m.Tool, "tool_use_id": m.ID,
				"decision_reason_type": reasonType(m.Decision), "decision_reason": m.Decision.String(), "message": m.Decision.Message}
		}
	case agent.ToolResult:
		block := object{"type": model.ToolResultBlock, "tool_use_id": m.ID, "is_error": m.IsError, "content": m.Content}
		if len(m.Content) == 1 && m.Content[0].Type == model.TextBlock {
			block["content"] = m.Content[0].Text
		}
		return object{"type": "user", "parent_tool_use_id": orNull(m.Parent), "message": object{"role": "user", "content": []object{block}}}
	case agent.Result:
		return result(m)
	}
	return nil
}

func orNull(s string) *string {
	if s == "" {
		return nil
	}
	return &s
}

// reasonType returns the Agent SDK's word for the cause of a decision.
func reasonType(d callgate.Decision) string {
	switch {
	case d.Rule != nil:
		return "rule"
	case d.Step == callgate.StepHook || d.Step == callgate.StepClassifier:
		return string(d.Step)
	case d.Step == callgate.StepMode || d.Step == callgate.StepPlan:
		return "mode"
	case d.Step == callgate.StepFloor:
		return "safetyCheck"
	}
	return "other"
}

// A denial has the Agent SDK's fields, and then the cause.
type denial struct {
	Tool        string         `json:"tool_name"`
	ID          string         `json:"tool_use_id"`
	Input       callgate.Input `json:"tool_input"`
	Step        callgate.Step  `json:"step"`
	Reason      string         `json:"reason"`
	Rule        *policy.Rule   `json:"rule,omitempty"`
	Suggestions []string       `json:"suggested_rules,omitempty"`
	AgentType   string         `json:"agent_type,omitempty"`
}

func result(r agent.Result) object {
	denials := make([]denial, len(r.Denials))
	for i, c := range r.Denials {
		d := c.Decision
		denials[i] = denial{c.Tool, c.ID, c.Input, d.Step, d.Reason, d.Rule, d.SuggestedRules(), d.AgentType}
	}
	o := object{"type": "result", "subtype": "success", "terminal_reason": "completed", "is_error": r.Err != nil, "result": r.Text, "stop_reason": orNull(string(r.StopReason)),
		"num_turns": r.Turns, "duration_ms": r.Duration.Milliseconds(), "duration_api_ms": r.Duration.Milliseconds(), "usage": r.Usage, "permission_denials": denials}
	switch {
	case r.Err == nil:
		return o
	case errors.Is(r.Err, agent.ErrMaxTurns):
		o["subtype"], o["terminal_reason"] = "error_max_turns", "max_turns"
	case errors.Is(r.Err, agent.ErrInterrupted) || errors.Is(r.Err, context.Canceled):
		o["subtype"], o["terminal_reason"] = "error_during_execution", "aborted_tools"
	default:
		o["subtype"], o["terminal_reason"] = "error_during_execution", "model_error"
	}
	o["errors"] = []string{r.Err.Error()}
	return o
}
