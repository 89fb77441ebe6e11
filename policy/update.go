package policy

import "github.com/callgate/callgate/effect"

// An Update changes the permissions, for the run or in a settings file. It has
// the JSON form of the Agent SDK's PermissionUpdate.
type Update struct {
	Type UpdateType `json:"type"`
	// Destination is [effect.Session] or [effect.CLIArg] for this run only, or
	// the user, project or local settings file.
	Destination effect.Source   `json:"destination"`
	Behavior    effect.Behavior `json:"behavior,omitempty"`
	Rules       []RuleValue     `json:"rules,omitempty"`
	Mode        effect.Mode     `json:"mode,omitempty"`
	Directories []string        `json:"directories,omitempty"`
}

// UpdateType says what an [Update] does.
type UpdateType string

// The kinds of update.
const (
	AddRules          UpdateType = "addRules"
	RemoveRules       UpdateType = "removeRules"
	ReplaceRules      UpdateType = "replaceRules"
	SetMode           UpdateType = "setMode"
	AddDirectories    UpdateType = "addDirectories"
	RemoveDirectories UpdateType = "removeDirectories"
)

// RuleValue is a rule in the Agent SDK's structured form.
type RuleValue struct {
	ToolName    string `json:"toolName"`
	RuleContent string `json:"ruleContent,omitempty"`
}

// String returns the rule as settings files spell it.
func (v RuleValue) String() string {
	if v.RuleContent == "" {
		return v.ToolName
	}
	return v.ToolName + "(" + v.RuleContent + ")"
}

// Add returns the update that adds rules, given as settings files spell them.
func Add(destination effect.Source, behavior effect.Behavior, rules ...string) Update {
	u := Update{Type: AddRules, Destination: destination, Behavior: behavior}
	for _, text := range rules {
		value := RuleValue{ToolName: text}
		if f, err := parseRule(text); err == nil && f.spec != "" {
			value = RuleValue{f.name, f.spec}
		}
		u.Rules = append(u.Rules, value)
	}
	return u
}
