package callgate

import (
	"strings"

	"github.com/callgate/callgate/policy"
)

// A Step is the part of the order that settled a call.
type Step string

// The steps.
const (
	StepError      Step = "error"      // the call is malformed, or deciding it failed
	StepHook       Step = "hook"       // a hook's answer or failure
	StepDenyRule   Step = "deny-rule"  // a deny rule matches, or might
	StepPlan       Step = "plan"       // plan mode refuses a side effect
	StepAskRule    Step = "ask-rule"   // an ask rule matches, or might
	StepFloor      Step = "floor"      // something that no allow rule approves
	StepMode       Step = "mode"       // the mode approves, or refuses to ask
	StepAllowRule  Step = "allow-rule" // allow rules cover the call
	StepBuiltIn    Step = "built-in"   // the call only reads in the working directories
	StepNoRule     Step = "no-rule"    // nothing approves the call
	StepClassifier Step = "classifier"
	StepCallback   Step = "callback"
	StepPerson     Step = "person" // a person answered, or there was none to ask
)

// A Decision is the verdict on a call, and the reason for it.
type Decision struct {
	Behavior Behavior `json:"behavior"`
	Step     Step     `json:"step"`
	// Rule is the rule that decided, or that led to the question. It must not be changed.
	Rule *policy.Rule `json:"rule,omitempty"`
	// Matched is the command, path or input that the decision is about.
	Matched string `json:"matched,omitempty"`
	// Reason explains the decision to a person.
	Reason string `json:"reason"`
	// Message, for a denial, tells the model why and what to do instead.
	Message string `json:"message,omitempty"`
	// Removed is set if the tool is withheld from the model altogether.
	Removed bool `json:"removed,omitempty"`
	// Interrupt is set if whoever denied the call wants the agent's turn to end.
	Interrupt bool `json:"interrupt,omitempty"`

	// Input is what to run. It is the call's own unless Rewritten is set.
	Input     Input `json:"input,omitempty"`
	Rewritten bool  `json:"rewritten,omitempty"`
	// Path, for a file tool, is the file that was judged, with its links resolved.
	// Open that, and follow no link on the way.
	Path string `json:"path,omitempty"`
	// Exclude lists, as absolute globs, what a Grep or Glob call must leave out. See also [Gate.Hides].
	Exclude []string `json:"exclude,omitempty"`

	// Unconfined is set for a Bash command that the settings, or an answer, let out of an enabled sandbox.
	Unconfined bool `json:"unconfined,omitempty"`

	// Suggestions are the narrowest rules that would approve the call next time.
	Suggestions []PermissionUpdate `json:"suggestions,omitempty"`
	// NeedsTrust is set if trust in the working directory would change the decision.
	NeedsTrust bool `json:"needs_trust,omitempty"`

	Mode Mode `json:"mode"`
	// AgentID and AgentType are those of the subagent that made the call.
	AgentID   string `json:"agent_id,omitempty"`
	AgentType string `json:"agent_type,omitempty"`
	// Hooks names the hooks that ran. Context is what they have to tell the model, and Notices the person.
	Hooks   []string `json:"hooks,omitempty"`
	Context []string `json:"context,omitempty"`
	Notices []string `json:"notices,omitempty"`
}

// Allowed reports whether the call may run.
func (d Decision) Allowed() bool { return d.Behavior == Allow }

// SuggestedRules returns the rules in Suggestions as settings files spell them.
func (d Decision) SuggestedRules() (rules []string) {
	for _, u := range d.Suggestions {
		for _, r := range u.Rules {
			rules = append(rules, r.String())
		}
	}
	return rules
}

// String returns the verdict, its reason and its rule on one line.
func (d Decision) String() string {
	s := string(d.Behavior) + ": " + d.Reason
	if d.Rule != nil {
		s += ": " + d.Rule.String()
	}
	return s
}

// excerpt returns the beginning of text, for a message.
func excerpt(text string) string {
	const limit = 200
	line, _, cut := strings.Cut(text, "\n")
	if len(line) > limit {
		line, cut = strings.ToValidUTF8(line[:limit], ""), true
	}
	if cut {
		line += "…"
	}
	return line
}
