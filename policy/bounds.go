package policy

import (
	"strings"

	"github.com/callgate/callgate/effect"
)

// A Bound is what a rule names, in the form that a sandbox needs.
type Bound struct {
	// Target is an absolute glob, which covers all below a folder, or the pattern of a host.
	Target string
	Rule   *Rule
}

// Bounds returns what the rules of a behaviour say of [effect.Read], [effect.Write] or [effect.Fetch].
// A glob may have exemptions: [Policy.Denies] gives the answer for a file.
func (p *Policy) Bounds(behavior effect.Behavior, kind effect.Kind) (bounds []Bound) {
	set := p.set(behavior)
	if kind == effect.Fetch {
		for _, e := range set.hosts.entries {
			bounds = append(bounds, Bound{e.item.host, e.item.rule})
		}
		return bounds
	}
	for _, r := range set.paths(kind).all {
		if r.only == "" {
			bounds = append(bounds, Bound{r.glob.String(), r.rule})
		}
	}
	return bounds
}

// Denies returns the rule that denies [effect.Read] or [effect.Write] of a clean absolute path, or nil. Links are not followed.
func (p *Policy) Denies(kind effect.Kind, file string) *Rule {
	if r, _ := p.deny.paths(kind).match(strings.ToLower(file), ""); r != nil {
		return r.rule
	}
	return nil
}

// Config returns what the policy was compiled from. Its slices must not be changed.
func (p *Policy) Config() Config { return p.config }

func (s *ruleSet) paths(kind effect.Kind) *pathRules {
	if kind == effect.Read {
		return &s.reads
	}
	return &s.edits
}
