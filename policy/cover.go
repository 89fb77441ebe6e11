package policy

import (
	"slices"

	"github.com/callgate/callgate/effect"
	"github.com/callgate/callgate/internal/paths"
)

// Coverage says what approves each effect of a call.
type Coverage struct {
	// Rule is an allow rule that covers a command, an edit or the whole call.
	Rule *Rule
	// ByMode is set if an edit is covered only because the mode accepts edits.
	ByMode bool
	// Opens is set if a file is opened that only the built-in approval of reads covers.
	Opens bool
	// Gaps are the indexes of the effects that nothing covers.
	Gaps []int
}

// coverer holds what is known of the commands while their effects are covered.
type coverer struct {
	Subject // a copy, which lets the original stay on the stack
	Coverage
	edits bool
	// ruled are the commands that a rule covers. Most calls have few.
	few      [8]ruled
	count    int
	many     map[*effect.Command]*commandRule
	readRule *Rule
	helpers  bool
}

type ruled struct {
	command *effect.Command
	by      *commandRule
}

// Cover finds what approves each effect. If edits is set, the mode covers edits in the working directories.
func (s *Subject) Cover(edits bool) Coverage {
	allow := &s.policy.allow
	if r := allow.bare(s.call.Tool); r != nil {
		return Coverage{Rule: r}
	}
	if r, _ := allow.matchCall(s.call); r != nil {
		return Coverage{Rule: r}
	}
	if s.call.Tool == "Monitor" && s.call.Input["ws"] == nil && allow.bare("Bash") != nil {
		return Coverage{Rule: allow.bare("Bash")}
	}
	c := coverer{Subject: *s, edits: edits}
	for i := range s.effects {
		if s.effects[i].Kind == effect.Run && !s.effects[i].Implied {
			c.command(i)
		}
	}
	for i := range s.effects {
		if e := &s.effects[i]; e.Kind != effect.Run && !e.Implied && !c.covers(i) {
			c.Gaps = append(c.Gaps, i)
		}
	}
	// A Read rule approves a tool that only reads. It does not approve a program.
	if c.Rule == nil && !c.helpers {
		c.Rule = c.readRule
	}
	*s = c.Subject
	return c.Coverage
}

func (c *coverer) command(i int) {
	cmd := c.effects[i].Command
	by := c.ruleFor(cmd)
	if by == nil {
		var following []*effect.Command
		by, following = c.policy.allow.commands.cover(c.effects, i)
		for _, next := range following {
			c.mark(next, by)
		}
	}
	if parent := c.ruleFor(cmd.Parent); by == nil && parent != nil && (cmd.Parent.Runner || parent.exact) {
		by = parent
	}
	if by != nil {
		c.mark(cmd, by)
		c.use(by.rule)
		return
	}
	switch class := c.class(cmd); {
	case class == effect.Harmless:
		c.helpers = true
	case class == effect.Edits && c.edits:
		c.ByMode = true
	default:
		c.Gaps = append(c.Gaps, i)
	}
}

func (c *coverer) use(r *Rule) {
	if c.used != nil {
		*c.used = append(*c.used, r)
	}
	if c.Rule == nil {
		c.Rule = r
	}
}

func (c *coverer) mark(cmd *effect.Command, by *commandRule) {
	if c.count < len(c.few) {
		c.few[c.count] = ruled{cmd, by}
		c.count++
		return
	}
	if c.many == nil {
		c.many = map[*effect.Command]*commandRule{}
	}
	c.many[cmd] = by
}

func (c *coverer) ruleFor(cmd *effect.Command) *commandRule {
	for _, r := range c.few[:c.count] {
		if r.command == cmd {
			return r.by
		}
	}
	return c.many[cmd]
}

func (c *coverer) covers(i int) bool {
	e := &c.effects[i]
	owned := !e.Redirect && c.ruleFor(e.Command) != nil
	switch e.Kind {
	case effect.Use:
		return e.Class == effect.Harmless
	case effect.Fetch:
		r := c.policy.allow.hosts.match(e.Target)
		if r != nil && !e.Redirect {
			c.use(r)
		}
		return r != nil && !e.Redirect
	case effect.Env:
		return owned
	case effect.Unknown, effect.Code:
		return owned && (e.Command.Runner || c.ruleFor(e.Command).exact)
	}
	return e.Kind.IsPath() && effect.Known(e.Target) && c.coversPath(i, owned)
}

func (c *coverer) coversPath(i int, owned bool) bool {
	e, p := &c.effects[i], c.policy
	writes := e.Kind.Modifies() || e.Kind == effect.Mention
	var rule *Rule
	byPlace := false
	covered := c.everywhere(i, func(name string) bool {
		inside := p.inside(name)
		if owned && inside {
			return true
		}
		r, _ := p.allow.edits.match(name, "")
		if r == nil && !writes {
			r, _ = p.allow.reads.match(name, "")
		}
		if r != nil {
			rule = r.rule
			return true
		}
		byPlace = true
		return inside && (c.edits || !writes)
	})
	switch {
	case !covered:
	case byPlace && writes:
		c.ByMode = true
	case byPlace:
		// The files that an accepted edit reads are part of that edit.
		c.Opens = c.Opens || e.Kind != effect.Enter && (e.Command == nil || e.Command.Class != effect.Edits)
	case rule != nil && writes:
		c.use(rule)
	case rule != nil:
		c.readRule = rule
	}
	return covered
}

// everywhere reports whether ok holds for each name of effect i, and wherever the links that it opens lead.
func (s *Subject) everywhere(i int, ok func(name string) bool) bool {
	place, tree := s.place(i), s.effects[i].Tree
	if place.err != nil || slices.ContainsFunc(place.names, func(name string) bool { return !ok(name) }) {
		return false
	}
	if tree == nil || tree.Links == effect.KeepLinks || tree.From != "" {
		return true
	}
	root, all := place.names[0], true
	err := s.walk(i, nil, func(entry paths.Entry) bool {
		all = (!tree.Picked || !paths.SplitsBadly(entry.Rel)) && (paths.Within(root, entry.Real) || ok(entry.Real))
		return all
	})
	return all && err == nil
}
