// Package effect is callgate's shared vocabulary: a tool [Call], the [Effect]
// values that it is turned into, a permission [Mode] and a [Behavior].
//
// An embedder needs it to declare what a tool of its own does, with [Reads],
// [Writes], [Runs] and their kin.
package effect

import (
	"fmt"
	"strings"
)

// Behavior is a verdict. Only [Allow] lets a call run, so the zero value does not.
type Behavior string

// The verdicts, from the most to the least permissive.
const (
	Allow Behavior = "allow"
	Ask   Behavior = "ask"
	Deny  Behavior = "deny"
)

// Mode is a permission mode.
type Mode string

// The modes, spelt as in settings files.
const (
	Default           Mode = "default"
	AcceptEdits       Mode = "acceptEdits"
	Plan              Mode = "plan"
	DontAsk           Mode = "dontAsk"
	BypassPermissions Mode = "bypassPermissions"
	Auto              Mode = "auto"
)

// ParseMode returns the mode with the given name. "manual" is another name for [Default].
func ParseMode(name string) (Mode, error) {
	if name == "manual" {
		return Default, nil
	}
	for _, m := range [...]Mode{Default, AcceptEdits, Plan, DontAsk, BypassPermissions, Auto} {
		if name == string(m) {
			return m, nil
		}
		if len(name) > 3 && strings.HasPrefix(strings.ToLower(string(m)), strings.ToLower(name)) {
			return "", fmt.Errorf("unknown permission mode %q: did you mean %q?", name, m)
		}
	}
	return "", fmt.Errorf("unknown permission mode %q: use default, acceptEdits, plan, dontAsk, bypassPermissions or auto", name)
}

// Call is one use of a tool that a model has asked for.
type Call struct {
	Tool  string `json:"tool_name"`
	Input Input  `json:"tool_input"`
	// ID is the model's identifier for this use. Hooks receive it.
	ID string `json:"tool_use_id,omitempty"`
	// Dir is the folder that the call runs in, if that is not the gate's working directory.
	Dir string `json:"cwd,omitempty"`
	// Meta is an MCP tool's _meta object.
	Meta Input `json:"tool_meta,omitempty"`
	// ReadOnly is an MCP tool's readOnlyHint. Plan mode refuses MCP tools without it.
	ReadOnly bool `json:"tool_read_only,omitempty"`
}

// Input is a JSON object, as encoding/json decodes it.
type Input map[string]any

// String returns a field's text, or "" if the field is absent or of another type.
func (in Input) String(field string) string {
	s, _ := in[field].(string)
	return s
}

// With returns a copy of the input in which one field has the given value.
func (in Input) With(field string, value any) Input {
	out := in.Clone()
	out[field] = value
	return out
}

// Clone returns a deep copy, which is never nil.
func (in Input) Clone() Input {
	out := make(Input, len(in))
	for k, v := range in {
		out[k] = cloneValue(v)
	}
	return out
}

func cloneValue(v any) any {
	switch v := v.(type) {
	case Input:
		return v.Clone()
	case map[string]any:
		return map[string]any(Input(v).Clone())
	case []any:
		out := make([]any, len(v))
		for i, item := range v {
			out[i] = cloneValue(item)
		}
		return out
	}
	return v
}
