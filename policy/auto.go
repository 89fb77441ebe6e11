package policy

import (
	"slices"

	"github.com/callgate/callgate/effect"
	"github.com/callgate/callgate/internal/shell"
)

// SetAside reports whether auto mode does without a rule, as it would let any code past the classifier.
func (p *Policy) SetAside(r Rule) bool {
	f, err := parseRule(plainSpaces(r.Text))
	if r.Behavior != effect.Allow || err != nil {
		return false
	}
	return f.name == "Agent" || f.name == "Monitor" || f.tool.Field == "command" && p.config.ClassifyAllShell || reachOf(plainSpaces(r.Text)) >= shell.AnyTask
}

// ForAuto returns the policy without the rules that auto mode sets aside.
func (p *Policy) ForAuto() (_ *Policy, err error) {
	auto := p.auto.Load()
	if auto == nil {
		config := p.config
		config.Rules = slices.DeleteFunc(slices.Clone(p.Rules()), p.SetAside)
		if auto, err = Compile(config); err != nil {
			return nil, err
		}
		p.auto.Store(auto)
	}
	return auto, nil
}
