package policy

import (
	"path"
	"slices"
	"strings"

	"github.com/callgate/callgate/effect"
	"github.com/callgate/callgate/internal/builtin"
	"github.com/callgate/callgate/internal/paths"
)

// Match returns a deny or ask rule that matches the call, or else one that
// might: see [Match.Doubt]. Its Rule is nil if there is neither.
func (s *Subject) Match(behavior effect.Behavior) (m Match) {
	set := s.policy.set(behavior)
	if set == nil || !set.strict || set.count == 0 {
		return m
	}
	for i := range s.effects {
		if found := s.matchAt(set, i); found.Rule != nil && found.Doubt == "" {
			return found
		} else if m.Rule == nil {
			m = found
		}
	}
	if whole := s.matchWhole(set); whole.Rule != nil {
		return whole
	}
	return m
}

// matchWhole tries the rules that are about the call rather than one of its effects.
func (s *Subject) matchWhole(set *ruleSet) Match {
	if r := set.bare(s.call.Tool); r != nil {
		return Match{Rule: r, Part: s.call.Tool}
	}
	if r, part := set.matchCall(s.call); r != nil {
		return Match{Rule: r, Part: part}
	}
	for _, r := range set.commands.lines {
		if line := s.line(); line != "" && r.matches(line) {
			return Match{Rule: r.rule, Part: line}
		}
	}
	return Match{}
}

func (s *Subject) matchAt(set *ruleSet, i int) Match {
	m, e := s.matchEffect(set, i), &s.effects[i]
	if m.Rule == nil {
		return Match{}
	}
	if m.Part == "" {
		m.Part = s.part(e)
	}
	switch {
	case m.Doubt != "" || !e.Perhaps:
	case e.Implied:
		m.Doubt = "it cannot be told what the program does with it"
	default:
		m.Doubt = "it cannot be told whether the command really gets that far"
	}
	return m
}

// line returns the command line of a shell tool.
func (s *Subject) line() string {
	if s.call.Tool != "Bash" && s.call.Tool != "Monitor" {
		return ""
	}
	return strings.TrimSpace(s.call.Input.String("command"))
}

func (s *Subject) matchEffect(set *ruleSet, i int) Match {
	switch e := &s.effects[i]; {
	case e.Kind == effect.Run:
		if s.call.Tool != "Bash" { // a rule for the whole shell binds other tools that run commands
			if r := set.bare("Bash"); r != nil && !strings.Contains(strings.TrimSuffix(r.Text, "(*)"), "*") {
				return Match{Rule: r}
			}
		}
		r, sure := set.commands.restrict(s.effects, i)
		if !sure {
			return Match{Rule: r, Doubt: "part of the command is not known until it runs"}
		}
		return Match{Rule: r}
	case e.Kind == effect.Code || e.Kind == effect.Limit:
		return Match{Rule: firstOf(set.commands.first, set.reads.first(s.call.Tool), set.edits.first(s.call.Tool)), Doubt: e.Target}
	case e.Kind == effect.Fetch:
		return Match{Rule: set.hosts.match(e.Target), Part: strings.TrimPrefix(effect.FillGaps(e.Target, "…"), "//")}
	case e.Kind.IsPath():
		if e.Redirect && e.Kind == effect.Write && len(set.commands.lines) > 0 {
			text := "> " + e.Target
			if t := set.commands.texts.find(text, func(t *commandText) bool { return t.of.redirects && t.matches(text) }); t != nil {
				return Match{Rule: t.of.rule, Part: e.Text}
			}
		}
		return s.matchPath(set, i)
	}
	return Match{}
}

func firstOf(rules ...*Rule) *Rule {
	for _, r := range rules {
		if r != nil {
			return r
		}
	}
	return nil
}

func (x *pathRules) first(tool string) *Rule {
	for _, r := range x.all {
		if r.only == "" || r.only == tool {
			return r.rule
		}
	}
	return nil
}

func (s *Subject) matchPath(set *ruleSet, i int) Match {
	e, tool := &s.effects[i], s.call.Tool
	// A file that may not be read may not be replaced either. But only the
	// effect's own family of rules extends to what is unknown or below it.
	own := &set.reads
	families := []*pathRules{own}
	if e.Kind.Modifies() || e.Kind == effect.Mention {
		own = &set.edits
		families = []*pathRules{own, &set.reads}
	}
	if own.all == nil && set.reads.all == nil {
		return Match{}
	}
	listing := e.Kind == effect.List || e.Kind == effect.Enter
	if isAnyFile(e.Target) {
		if listing || e.Implied {
			return Match{}
		}
		return Match{Rule: own.first(tool), Doubt: "which file it uses is not known until it runs"}
	}
	for _, name := range s.names(i) {
		folded := strings.ToLower(name)
		for _, family := range families {
			r, end := family.match(folded, tool)
			switch {
			case r == nil:
			case listing && end == len(folded) && !paths.IsDir(name): // a file's name is no secret
			case e.Perhaps && e.Implied && e.Kind != effect.Write && end == len(folded) && !strings.Contains(path.Base(name), ".") && !paths.Exists(name): // only a word
			default:
				return Match{Rule: r.rule, Part: s.showVia(e.Target, name)}
			}
		}
	}
	if listing || e.Tree == nil || !effect.Known(e.Target) {
		return Match{}
	}
	return s.matchBelow(own, i)
}

// showVia shows a path and, if a link or ".." leads elsewhere, that place too.
func (s *Subject) showVia(target, name string) string {
	shown := s.show(target)
	if effect.Known(target) && shown != s.show(name) {
		return shown + " → " + s.show(name)
	}
	return shown
}

// matchBelow walks a tree for files that the rules name.
func (s *Subject) matchBelow(rules *pathRules, i int) (m Match) {
	const maxExclusions = 20
	e, tool, root := &s.effects[i], s.call.Tool, s.place(i).names[0]
	candidates := rules.below(strings.ToLower(root), tool)
	if len(candidates) == 0 && (e.Tree.Links == effect.KeepLinks || rules.all == nil) {
		return m
	}
	var exclusions []string
	err := s.walk(i, func(dir string) bool {
		dir = strings.ToLower(dir)
		return !slices.ContainsFunc(candidates, func(r *pathRule) bool { return r.MayMatchBelow(dir) })
	}, func(entry paths.Entry) bool {
		if entry.Dir && e.Kind == effect.Read && !e.Tree.Picked {
			return true // only files are read
		}
		folded := strings.ToLower(entry.Real)
		r, end := rules.match(folded, tool)
		if r == nil {
			return true
		}
		if m.Rule == nil {
			m = Match{Rule: r.rule, Part: s.show(entry.Real)}
		}
		if e.Tree.Without == nil || e.Tree.Picked {
			return false
		}
		name, isDir := path.Base(entry.Rel), false
		if end < len(folded) && end > len(root) && len(folded) == len(entry.Real) && entry.Real == paths.Join(root, entry.Rel) {
			name, isDir = path.Base(entry.Real[:end]), true
		}
		if args := e.Tree.Without(name, isDir); !slices.Contains(exclusions, args) {
			exclusions = append(exclusions, args)
		}
		return len(exclusions) <= maxExclusions
	})
	if err != nil && m.Rule == nil {
		return Match{Rule: rules.first(tool), Doubt: err.Error(), Reason: err.Error()}
	}
	if len(exclusions) > 0 && len(exclusions) <= maxExclusions {
		m.Retry = s.retry(e.Command, strings.Join(exclusions, " "))
	}
	return m
}

// retry returns the line with more arguments for one of its commands.
func (s *Subject) retry(c *effect.Command, args string) string {
	for c != nil && c.Text == "" {
		c = c.Parent
	}
	if c == nil || !strings.Contains(s.line(), c.Text) {
		return ""
	}
	text := c.Text + " " + args
	if before, after, ok := strings.Cut(c.Text, " -- "); ok && strings.HasPrefix(args, "-") {
		text = before + " " + args + " -- " + after
	}
	return strings.Replace(s.line(), c.Text, text, 1)
}

// Exclusions returns absolute globs for what a Grep or Glob call must leave
// out. They are matched without regard to case, and cover all below a folder.
// [Policy.Hides] gives the exact answer for a file.
func (s *Subject) Exclusions() (globs []string) {
	if !builtin.Filters(s.call.Tool) {
		return nil
	}
	for i, e := range s.effects {
		if !e.Kind.IsPath() {
			continue
		}
		dir := strings.ToLower(s.place(i).names[0])
		for _, r := range slices.Concat(s.policy.deny.reads.below(dir, s.call.Tool), s.policy.ask.reads.below(dir, s.call.Tool)) {
			globs = append(globs, r.glob.String())
		}
	}
	slices.Sort(globs)
	return slices.Compact(globs)
}

// Hides reports whether a deny or ask rule keeps a file out of a search tool's results.
// The path must be absolute and clean; links in it are not followed.
func (p *Policy) Hides(tool, file string) bool {
	file = strings.ToLower(p.rebase(file))
	denied, _ := p.deny.reads.match(file, tool)
	asked, _ := p.ask.reads.match(file, tool)
	return denied != nil || asked != nil
}

// AsksOnly reports whether [Policy.Hides] holds for a file only because of an ask rule.
func (p *Policy) AsksOnly(tool, file string) bool {
	denied, _ := p.deny.reads.match(strings.ToLower(p.rebase(file)), tool)
	return denied == nil && p.Hides(tool, file)
}
