package host

import (
	"strings"

	"github.com/callgate/callgate"
	"github.com/callgate/callgate/effect"
	"github.com/callgate/callgate/internal/settings"
)

// permissionRequest is the only event at which Codex takes an approval.
const permissionRequest = "PermissionRequest"

// Event returns the host's name for the moment before a tool runs.
func (h Host) Event() string {
	if h == Gemini {
		return "BeforeTool"
	}
	return "PreToolUse"
}

// reply writes an answer in the host's dialect.
func (h Hook) reply(payload effect.Input, a answer) string {
	// Codex cannot ask. Gemini's ask would replace a deny of its own, and Claude's would be put to the user in dontAsk.
	if a.behavior == callgate.Ask && (h.Host != Claude || payload.String("permission_mode") == string(callgate.DontAsk)) {
		a.behavior, a.reason = callgate.Deny, a.reason+". This needs the user's approval, which cannot be asked for here: tell them what you need."
	}
	reason := settings.Quote("callgate: " + a.reason)
	var fields []string
	switch {
	case payload.String("hook_event_name") == permissionRequest:
		if a.behavior == callgate.Allow { // the other answers were given before the tool's use
			fields = append(fields, `"hookSpecificOutput":{"hookEventName":"PermissionRequest","decision":{"behavior":"allow"}}`)
		}
	case a.behavior == "" || a.behavior == callgate.Allow && h.Host == Codex:
	case h.Host == Gemini:
		fields = append(fields, `"decision":"`+string(a.behavior)+`","reason":`+reason)
	default:
		fields = append(fields, `"hookSpecificOutput":{"hookEventName":"PreToolUse","permissionDecision":"`+string(a.behavior)+`","permissionDecisionReason":`+reason+"}")
	}
	if a.notice != "" {
		fields = append(fields, `"systemMessage":`+settings.Quote(a.notice))
	}
	if fields == nil {
		return ""
	}
	return "{" + strings.Join(fields, ",") + "}"
}
