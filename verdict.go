package callgate

import (
	"cmp"
	"errors"
	"strings"

	"github.com/callgate/callgate/internal/hooks"
	"github.com/callgate/callgate/internal/settings"
	"github.com/callgate/callgate/policy"
)

// This file holds the verdicts that the steps can reach, and their wording.

type (
	subject = policy.Subject
	match   = policy.Match
)

// standing is how far a call is from running. The higher is the stricter.
type standing uint8

const (
	unjudged     standing = iota
	approved              // final
	harmlessCall          // approved unless the callback objects
	classifiable          // the classifier may answer
	unapproved            // nothing approves it
	mustAsk               // step 3 sent it on
	personOnly            // and the callback cannot approve it
	denied                // final
)

func (s standing) pending() bool { return s > approved && s < denied }

// A verdict is a decision on its way through the steps.
type verdict struct {
	Decision
	standing standing
	// classify is set if a gate in auto mode wants the classifier's answer.
	classify bool
	// unasked is set if it is a denial for want of anyone to ask.
	unasked bool
}

func newVerdict(s standing, step Step, m match, reason string) verdict {
	behavior := Ask
	switch s {
	case approved, harmlessCall:
		behavior = Allow
	case denied, unjudged:
		behavior = Deny
	}
	return verdict{Decision: Decision{Behavior: behavior, Step: step, Rule: m.Rule, Matched: m.Part, Reason: reason}, standing: s}
}

// settle returns v with another standing, keeping the rule and suggestions that led to the question.
func (v verdict) settle(s standing, step Step, reason, message string) verdict {
	next := newVerdict(s, step, match{Rule: v.Rule, Part: v.Matched}, reason)
	next.Message, next.Suggestions = message, v.Suggestions
	return next
}

func refusal(step Step, m match, reason, message string) verdict {
	v := newVerdict(denied, step, m, reason)
	v.Message = message
	return v
}

func failure(err error) verdict {
	return refusal(StepError, match{}, err.Error(), "The call was not run: "+err.Error()+".")
}

func withheld(tool string, rule *policy.Rule, reason string) verdict {
	v := refusal(StepDenyRule, match{Rule: rule, Part: tool}, reason, "The tool "+tool+" is not available here.")
	if v.Removed = true; rule != nil && rule.Message != "" {
		v.Message += " " + rule.Message
	}
	return v
}

func deniedByRule(m match) verdict {
	advice := cmp.Or(m.Rule.Message, "Do not try to reach the same end another way: go on without it, or ask the user.")
	if m.Retry != "" {
		advice = strings.TrimPrefix(m.Rule.Message+" ", " ") + "Leave the denied files out: " + m.Retry
	}
	return refusal(StepDenyRule, m, "a deny rule matches", "`"+excerpt(m.Part)+"` is denied by the rule "+m.Rule.Text+". "+advice)
}

func blocked(m match) verdict {
	return refusal(StepDenyRule, m, m.Reason, "`"+excerpt(m.Part)+"` is off limits: "+m.Reason+". Keep to the project's own files.")
}

func deniedByPlan(m match) verdict {
	return refusal(StepPlan, m, "plan mode changes nothing, and "+m.Reason,
		"Plan mode is on, so `"+excerpt(m.Part)+"` was not run or changed. Investigate with read-only tools, and put this step in your plan.")
}

func outsideAgentTools(tool string) verdict {
	return refusal(StepDenyRule, match{Part: tool}, "the subagent's list of tools does not cover it", "This subagent may not make this call. Report back what is needed.")
}

func mightMatch(m match) verdict {
	if m.Rule.Behavior == Deny {
		return newVerdict(personOnly, StepDenyRule, m, "a deny rule might match: "+m.Doubt)
	}
	return newVerdict(mustAsk, StepAskRule, m, "an ask rule might match: "+m.Doubt)
}

func askedByRule(m match) verdict { return newVerdict(mustAsk, StepAskRule, m, "an ask rule matches") }

func onFloor(m match, s standing) verdict { return newVerdict(s, StepFloor, m, m.Reason) }

func byHook(a hooks.Answer) verdict {
	s, verb := approved, " approves it"
	switch a.Decision {
	case Ask:
		s, verb = mustAsk, " asks"
	case Deny:
		s, verb = denied, " denies it"
	}
	if a.By.Unusable != nil {
		verb = " cannot run"
	} else if a.Failure != nil {
		verb = " failed"
	}
	reason := strings.TrimSuffix("the hook "+a.By.String()+verb+": "+a.Reason, ": ")
	v := newVerdict(s, StepHook, match{}, reason)
	v.Interrupt, v.NeedsTrust = a.Interrupt, errors.Is(a.Failure, hooks.ErrUntrusted)
	if v.Message = a.Reason; s != denied {
		v.Message = ""
	} else if a.Failure != nil || a.Reason == "" {
		v.Message = "The call was not run: " + reason + "."
	}
	return v
}

func bypassed(by view) verdict {
	if by.policy.HasAllowRules() || by.heldAllows {
		return newVerdict(approved, StepMode, match{}, "bypassPermissions approves it; the allow list was not consulted")
	}
	return newVerdict(approved, StepMode, match{}, "bypassPermissions approves it")
}

func covered(c policy.Coverage) verdict {
	if c.Rule == nil {
		return newVerdict(approved, StepMode, match{}, "the mode accepts edits in the working directories")
	}
	return newVerdict(approved, StepAllowRule, match{Rule: c.Rule}, "an allow rule covers it")
}

func sandboxed(by settings.Entry) verdict {
	return newVerdict(approved, StepMode, match{}, "it runs in the sandbox, and "+by.Position.String()+" sets "+by.Key)
}

func planFile() verdict {
	return newVerdict(approved, StepMode, match{}, "plan mode may keep its plan")
}

func harmless(c policy.Coverage, tool string) verdict {
	if !c.Opens && tool != "Bash" {
		return newVerdict(harmlessCall, StepBuiltIn, match{}, "the tool has no effect of its own")
	}
	return newVerdict(harmlessCall, StepBuiltIn, match{Rule: c.Rule}, "it only reads, and only where it may")
}

func uncovered(s *subject, c policy.Coverage, auto bool) verdict {
	m := s.Missing(c)
	v := newVerdict(unapproved, StepNoRule, m, m.Reason)
	if v.classify = auto; auto {
		v.standing = classifiable
	}
	v.Suggestions = suggestions(s.Suggest(c))
	return v
}

// suggestions proposes to keep an approval of edits for the run, and others for good.
func suggestions(rules []string) (updates []PermissionUpdate) {
	for _, rule := range rules {
		destination := LocalSettings
		if strings.HasPrefix(rule, "Edit(") {
			destination = Session
		}
		u := policy.Add(destination, Allow, rule)
		if last := len(updates) - 1; last >= 0 && updates[last].Destination == destination {
			updates[last].Rules = append(updates[last].Rules, u.Rules...)
		} else {
			updates = append(updates, u)
		}
	}
	return updates
}

// unasked denies a call that would need an answer.
func unasked(v verdict, step Step, why string) verdict {
	if v.standing == harmlessCall {
		v.Reason, v.Rule = "no allow rule covers it", nil
	}
	what := "This call"
	if v.Matched != "" {
		what = "`" + excerpt(v.Matched) + "`"
	}
	message := what + " needs approval (" + v.Reason + "), and " + why + ". "
	switch {
	case v.Rule != nil && v.Rule.Message != "":
		message += v.Rule.Message
	case v.Rule != nil && v.standing == personOnly:
		message += "Write the command out in full, so that it can be judged."
	default:
		message += "Go on with what is allowed, or tell the user what you need."
	}
	next := v.settle(denied, step, v.Reason+", and "+why, message)
	next.NeedsTrust, next.unasked = v.NeedsTrust, true
	return next
}
