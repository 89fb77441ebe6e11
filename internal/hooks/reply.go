package hooks

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/callgate/callgate/effect"
	"github.com/callgate/callgate/hook"
	"github.com/callgate/callgate/policy"
)

// A reply is the JSON that a command hook prints.
type reply struct {
	Continue                                    *bool
	StopReason, SystemMessage, Decision, Reason string
	HookSpecificOutput                          *struct {
		HookEventName                           hook.Event
		PermissionDecision                      effect.Behavior
		PermissionDecisionReason                string
		AdditionalContext                       string
		UpdatedInput                            effect.Input
		UpdatedToolOutput, UpdatedMCPToolOutput json.RawMessage
		Decision                                struct {
			Behavior           effect.Behavior
			Message            string
			Interrupt          bool
			UpdatedInput       effect.Input
			UpdatedPermissions []policy.Update
		}
	}
	// PermissionDecision is a common slip for the field of that name above.
	PermissionDecision effect.Behavior
}

// ParseReply reads a hook's output. A deny is returned even with an error.
func ParseReply(event hook.Event, stdout []byte) (hook.Output, error) {
	stdout = bytes.TrimSpace(bytes.TrimPrefix(stdout, []byte("\uFEFF")))
	if !bytes.HasPrefix(stdout, []byte("{")) {
		if bytes.Contains(stdout, []byte(`"permissionDecision"`)) || bytes.Contains(stdout, []byte(`"decision"`)) {
			return hook.Output{}, errors.New("it printed other text before its JSON")
		}
		return hook.Output{}, nil
	}
	var r reply
	dec := json.NewDecoder(bytes.NewReader(stdout))
	dec.UseNumber()
	err := dec.Decode(&r)
	if err != nil {
		err = fmt.Errorf("it printed broken JSON: %w", err)
	} else if dec.InputOffset() < int64(len(stdout)) {
		err = errors.New("it printed other text after its JSON")
	}
	out := hook.Output{Reason: r.Reason, SystemMessage: clip(r.SystemMessage)}
	if s := r.HookSpecificOutput; s != nil {
		if s.HookEventName != event {
			err = cmp.Or(err, fmt.Errorf("its hookEventName is not %q", event))
		}
		d := s.Decision
		out.Decision, out.Reason = cmp.Or(s.PermissionDecision, d.Behavior), cmp.Or(s.PermissionDecisionReason, d.Message, r.Reason)
		out.UpdatedInput, out.UpdatedOutput, out.AdditionalContext = s.UpdatedInput, s.UpdatedToolOutput, clip(s.AdditionalContext)
		if out.UpdatedOutput == nil {
			out.UpdatedOutput = s.UpdatedMCPToolOutput
		}
		if event == hook.PermissionRequest {
			out.UpdatedInput, out.UpdatedPermissions, out.Interrupt = d.UpdatedInput, d.UpdatedPermissions, d.Interrupt
			if out.Decision == effect.Allow { // a PreToolUse answer approves nothing here
				out.Decision = d.Behavior
			}
		}
	}
	switch {
	case r.Decision == "block" || r.Decision == "deny" || r.PermissionDecision == effect.Deny:
		out.Decision = effect.Deny
	case r.Decision == "approve" && event == hook.PreToolUse:
		out.Decision = cmp.Or(out.Decision, effect.Allow)
	case r.Decision == "ask" || r.PermissionDecision == effect.Ask || out.Decision == "defer":
		out.Decision = effect.Ask
	case r.Decision != "" && r.Decision != "approve" && r.Decision != "allow":
		err = cmp.Or(err, fmt.Errorf(`its decision %q is not "approve" or "block"`, r.Decision))
	}
	if r.Continue != nil && !*r.Continue {
		out.Interrupt, out.Reason = true, cmp.Or(r.StopReason, out.Reason)
	}
	out.Reason = clip(out.Reason)
	return out, err
}
