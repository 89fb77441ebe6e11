package policy

import (
	"slices"
	"strings"

	"github.com/callgate/callgate/effect"
	"github.com/callgate/callgate/internal/hosts"
	"github.com/callgate/callgate/internal/paths"
	"github.com/callgate/callgate/internal/shell"
)

// alone compiles one rule by itself, as it would be within this policy. It is nil if the rule cannot be read.
func (p *Policy) alone(r Rule) (*Policy, *ruleSet) {
	own := &Policy{config: p.config, dir: p.dir, home: p.home, dirs: p.dirs}
	set, c := own.set(r.Behavior), compiler{Policy: own, resolver: paths.Resolver{Base: p.dir}}
	if set == nil {
		return nil, nil
	}
	set.strict, set.named = r.Behavior != effect.Allow, map[string]bool{}
	if c.add(&r, plainSpaces(r.Text)) != nil {
		return nil, nil
	}
	set.seal()
	return own, set
}

// Containing returns a rule of the given list that matches all that r does, and
// that ok accepts. It errs on the side of nil. r need not be of this policy.
func (p *Policy) Containing(list effect.Behavior, r Rule, ok func(*Rule) bool) *Rule {
	set := p.set(list)
	_, inner := p.alone(r)
	if set == nil || inner == nil || set.count == 0 {
		return nil
	}
	k := container{p, set, inner, ok}
	switch {
	case len(inner.names.entries) > 0 && inner.reads.all == nil && inner.edits.all == nil:
		return k.name(inner.names.entries)
	case inner.commands.first != nil:
		return firstOf(k.tool("Bash"), k.command(r))
	case inner.reads.all != nil:
		if found := k.paths(inner.reads.all, set.reads.all); found != nil || set.strict {
			return k.unlessNamed(found)
		}
		return k.paths(inner.reads.all, set.edits.all) // to edit is to read
	case inner.edits.all != nil:
		if found := k.paths(inner.edits.all, set.edits.all); found != nil || inner.strict || !set.strict {
			return k.unlessNamed(found)
		}
		return k.paths(inner.edits.all, set.reads.all) // what may not be read may not be written
	case len(inner.hosts.entries) > 0:
		return k.host(inner.hosts.entries[0].item)
	}
	for tool, fields := range inner.fields {
		return firstOf(k.tool(tool), k.field(tool, fields))
	}
	return nil
}

// A container looks in set for a rule that contains the one in inner.
type container struct {
	*Policy
	set, inner *ruleSet
	ok         func(*Rule) bool
}

// unlessNamed allows for "Read(*)", which also withholds its tool.
func (k container) unlessNamed(found *Rule) *Rule {
	if len(k.inner.names.entries) > 0 && k.name(k.inner.names.entries) == nil {
		return nil
	}
	return found
}

// all returns the rule that find gives for every one of n things, or nil.
func all(n int, find func(i int, accept func(*Rule) bool) *Rule, ok func(*Rule) bool) *Rule {
	return find(0, func(r *Rule) bool {
		for i := 1; i < n; i++ {
			if find(i, func(other *Rule) bool { return other == r }) == nil {
				return false
			}
		}
		return ok(r)
	})
}

// contains reports whether r matches every text that inner does. A wildcard in inner is matched only by one in r.
func (r globRule) contains(inner globRule) bool {
	return r.matches(string(inner.glob)) && (!inner.open || r.matches(string(inner.glob)+" "+wild))
}

func (x *globRules) containing(inner globRule, accept func(*Rule) bool) *Rule {
	if r := x.find(string(inner.glob), func(r *globRule) bool { return r.contains(inner) && accept(r.rule) }); r != nil {
		return r.rule
	}
	return nil
}

func (k container) name(names []indexEntry[globRule]) *Rule {
	if name := string(names[0].item.glob); !k.inner.strict && strings.HasPrefix(name, "mcp__") && strings.Count(name, "__") == 1 {
		// A server's name stands for its tools.
		if r := k.set.names.containing(globRule{glob: glob(name + "__" + wild)}, k.ok); r != nil || k.set.strict {
			return r
		}
	} else if i := strings.LastIndex(name, "__"); !k.set.strict && strings.Count(name, "__") == 2 && !strings.Contains(name, wild) && name[i-1] != '_' {
		if r := k.set.names.containing(globRule{glob: glob(name[:i])}, k.ok); r != nil {
			return r
		}
	}
	return all(len(names), func(i int, accept func(*Rule) bool) *Rule { return k.set.names.containing(names[i].item, accept) }, k.ok)
}

// tool returns a rule for the whole of a tool. A wildcard does not bind the other tools that run commands.
func (k container) tool(name string) *Rule {
	return k.set.names.containing(globRule{glob: glob(name)}, func(r *Rule) bool {
		return (name != "Bash" || r.Text == "*" || !strings.Contains(strings.TrimSuffix(r.Text, "(*)"), "*")) && k.ok(r)
	})
}

func (k container) field(tool string, fields map[string]*globRules) *Rule {
	for field, inner := range fields {
		if rules := k.set.fields[tool][field]; rules != nil && len(fields) == 1 {
			return all(len(inner.entries), func(i int, accept func(*Rule) bool) *Rule { return rules.containing(inner.entries[i].item, accept) }, k.ok)
		}
	}
	return nil
}

func (k container) command(r Rule) *Rule {
	texts := k.inner.commands.texts.entries
	inner := texts[0].item.of
	return all(len(texts), func(i int, accept func(*Rule) bool) *Rule {
		text := texts[i].item.globRule
		if k.set.strict { // which takes a space within a word for any other
			text.glob = glob(strings.ReplaceAll(string(text.glob), "\x00", " "))
		}
		found := k.set.commands.texts.find(string(text.glob), func(t *commandText) bool {
			same := t.of.rule.Text == r.Text
			return t.contains(text) && (same || k.comparable(t, inner, r)) && accept(t.of.rule)
		})
		if found == nil {
			return nil
		}
		return found.of.rule
	}, k.ok)
}

// comparable reports whether containing a pattern's text means containing all that it stands for.
func (k container) comparable(outer *commandText, inner *commandRule, r Rule) bool {
	switch {
	case outer.of.next != nil || outer.of.redirects || outer.of.assigns != inner.assigns:
		return false
	case k.inner.strict: // it also matches by shape, and on the whole line
		return len(k.inner.commands.lines) == 0 && outer.open && !strings.Contains(string(outer.glob), wild) && (outer.of.shapes != nil || inner.shapes == nil) ||
			inner.next == nil && !inner.redirects && slices.Equal(outer.of.texts, inner.texts)
	case k.set.strict:
		return true
	case inner.next != nil:
		return false
	case !inner.exact || outer.of.exact:
		return true
	}
	// An exact rule also covers what its command runs, which a wildcard may not.
	line := string(inner.texts[0].glob)
	effects := shell.Analyze(line, &shell.Env{Dir: k.dir, Home: k.home})
	own, _ := k.alone(r)
	other, _ := k.alone(*outer.of.rule)
	a, b := own.Judge(effect.Call{Tool: "Bash"}, effects), other.Judge(effect.Call{Tool: "Bash"}, effects)
	return !strings.Contains(line, "$") && len(b.Cover(false).Gaps) <= len(a.Cover(false).Gaps)
}

func (k container) paths(inner, outer []*pathRule) *Rule {
	return all(len(inner), func(i int, accept func(*Rule) bool) *Rule {
		pattern := inner[i].Pattern
		if k.set.strict {
			pattern = pattern.Folded()
		}
		for _, r := range outer {
			if r.Contains(pattern) && r.except == nil && (r.only == "" || r.only == inner[i].only) && accept(r.rule) {
				return r.rule
			}
		}
		return nil
	}, k.ok)
}

func (k container) host(inner hostRule) *Rule {
	if r := k.tool("WebFetch"); r != nil && !k.inner.strict { // a deny on a host also binds curl
		return r
	}
	found := k.set.hosts.find(reverse(inner.host), func(h *hostRule) bool {
		deep := strings.HasPrefix(inner.host, "*")
		return (h.host == inner.host || h.host == "*" || hosts.Match(h.host, inner.host) && (!deep || strings.HasPrefix(h.host, "*.") && !strings.Contains(h.host[1:], "*"))) &&
			(h.path == "" || h.path == inner.path) && k.ok(h.rule)
	})
	if found == nil {
		return nil
	}
	return found.rule
}
