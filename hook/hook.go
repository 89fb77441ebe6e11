// Package hook describes hooks: functions that see a tool call before or after it runs.
//
// Hooks written in Go are given to a gate in its options. Command hooks come
// from settings files, and receive the same [Input] as JSON.
package hook

import (
	"context"
	"encoding/json"
	"time"

	"github.com/callgate/callgate/effect"
	"github.com/callgate/callgate/policy"
)

// An Event is a moment at which hooks run.
type Event string

// The events.
const (
	// PreToolUse comes first. Its hooks may deny, ask, approve or rewrite. An
	// approval stands in for an allow rule only: deny and ask rules still apply.
	PreToolUse Event = "PreToolUse"
	// PermissionRequest comes before a person is asked. Its hooks may answer in their place.
	PermissionRequest Event = "PermissionRequest"
	// PermissionDenied follows a refusal by the classifier of auto mode.
	PermissionDenied Event = "PermissionDenied"
	// PostToolUse follows a call that succeeded.
	PostToolUse Event = "PostToolUse"
	// PostToolUseFailure follows a call that failed.
	PostToolUseFailure Event = "PostToolUseFailure"
)

// A Hook is a function and the calls that it wants to see.
type Hook struct {
	Event Event
	// Matcher selects tools: "" for all, names such as "Edit|Write", or a regular expression.
	Matcher string
	// If narrows the hook to the calls that one rule matches, such as "Bash(git push *)".
	If   string
	Func Func
	// Timeout is ten minutes if zero.
	Timeout time.Duration
	// OnFailure says what an error, a panic or a timeout means.
	OnFailure OnFailure
	// Name is how decisions refer to the hook.
	Name string
}

// A Func is the work of a hook. The hooks of one call run concurrently, each
// with its own copy of the input, and a hook may be run again on a rewritten
// input. It should return when ctx ends; the gate does not wait for it then.
type Func func(ctx context.Context, in Input) (Output, error)

// OnFailure is what the failure of a hook means for the call.
type OnFailure string

// The ways to treat a failure.
const (
	// Ask makes the call an ask.
	Ask OnFailure = ""
	// Block denies the call.
	Block OnFailure = "block"
	// Continue decides as though there were no hook.
	Continue OnFailure = "continue"
)

// Input is what a hook is told. Its JSON form is the Agent SDK's hook payload.
type Input struct {
	Event          Event       `json:"hook_event_name"`
	SessionID      string      `json:"session_id"`
	TranscriptPath string      `json:"transcript_path"`
	Dir            string      `json:"cwd"`
	Mode           effect.Mode `json:"permission_mode"`
	// AgentID and AgentType are set within a subagent.
	AgentID   string `json:"agent_id,omitempty"`
	AgentType string `json:"agent_type,omitempty"`

	Tool      string       `json:"tool_name"`
	ToolInput effect.Input `json:"tool_input"`
	ToolUseID string       `json:"tool_use_id,omitempty"`

	// Suggestions are set for PermissionRequest, and Reason for PermissionDenied.
	Suggestions []policy.Update `json:"permission_suggestions,omitempty"`
	Reason      string          `json:"reason,omitempty"`
	// Response or Error, and DurationMS, are set after the call.
	Response   json.RawMessage `json:"tool_response,omitempty"`
	Error      string          `json:"error,omitempty"`
	DurationMS int64           `json:"duration_ms,omitempty"`
}

// Output is a hook's answer. The zero value is no opinion.
type Output struct {
	// Decision is allow, ask, deny or "". After a call, deny only passes Reason to the model.
	Decision effect.Behavior
	// Reason is told to the model for a deny, and otherwise to the person.
	Reason string
	// UpdatedInput, if not empty, replaces the call's input.
	UpdatedInput effect.Input
	// UpdatedPermissions are applied with a PermissionRequest hook's approval.
	UpdatedPermissions []policy.Update
	// UpdatedOutput replaces the tool's response after a call.
	UpdatedOutput json.RawMessage
	// AdditionalContext is for the model, and SystemMessage for the person.
	AdditionalContext, SystemMessage string
	// Interrupt denies the call and asks that the agent's turn end.
	Interrupt bool
}
