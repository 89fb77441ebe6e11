// Package hooks selects and runs the hooks of a call, and combines their answers.
package hooks

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/callgate/callgate/effect"
	"github.com/callgate/callgate/hook"
	"github.com/callgate/callgate/internal/builtin"
	"github.com/callgate/callgate/policy"
)

const defaultTimeout = 10 * time.Minute

// A Hook is ready to run.
type Hook struct {
	hook.Hook
	effect.Position
	// TightenOnly drops the hook's approvals.
	TightenOnly bool
	// Unusable, if set, is the failure that stands in for running the hook.
	Unusable error

	// stops is set if Func is known to return promptly when its context ends.
	stops     bool
	names     []string
	pattern   *regexp.Regexp
	condition *policy.Policy
}

// Compile prepares a hook for a gate with this directory and home. If its matcher
// or condition cannot be read, the error comes with a hook that still serves:
// it sees every call, and cannot approve any.
func Compile(spec hook.Hook, at effect.Position, dir, home string) (*Hook, error) {
	h := &Hook{Hook: spec, Position: at}
	h.Timeout = cmp.Or(h.Timeout, defaultTimeout)
	var matcherErr, ifErr error
	switch matcher := strings.TrimSpace(spec.Matcher); {
	case matcher == "" || matcher == "*":
	case strings.Trim(strings.ToLower(matcher), "abcdefghijklmnopqrstuvwxyz0123456789_-|, ") == "":
		for name := range strings.FieldsFuncSeq(matcher, func(r rune) bool { return r == '|' || r == ',' }) {
			h.names = append(h.names, builtin.Current(strings.TrimSpace(name)))
		}
	default:
		h.pattern, matcherErr = regexp.Compile(matcher)
	}
	if spec.If != "" {
		rule := policy.Rule{Text: spec.If, Behavior: effect.Deny, Position: at}
		if h.condition, ifErr = policy.Compile(policy.Config{Dir: dir, Home: home, Rules: []policy.Rule{rule}}); ifErr != nil {
			ifErr = fmt.Errorf("the condition %q is not a rule", spec.If)
		}
	}
	err := errors.Join(matcherErr, ifErr)
	h.TightenOnly = err != nil
	return h, err
}

// String names the hook and its place.
func (h *Hook) String() string {
	if h.File == "" {
		return h.Name
	}
	return h.Name + " (" + h.Position.String() + ")"
}

// selects reports whether the hook is for this call, and whether its approval counts.
func (h *Hook) selects(call effect.Call, effects []effect.Effect) (runs, approves bool) {
	named := func(tool string) bool {
		return (h.names == nil || slices.Contains(h.names, tool)) && (h.pattern == nil || h.pattern.MatchString(tool))
	}
	approves = !h.TightenOnly
	switch {
	case named(call.Tool), call.Tool == "Agent" && named("Task"):
	case call.Tool == "Monitor" && named("Bash"):
		approves = false
	default:
		return false, false
	}
	if h.condition == nil {
		return true, approves
	}
	subject := h.condition.Judge(call, effects)
	m := subject.Match(effect.Deny)
	return m.Rule != nil, approves && m.Doubt == ""
}
