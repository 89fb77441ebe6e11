// Package policy compiles permission rules and matches them against the
// effects of a call. Most programs use it through the callgate package, which
// puts the matches in order.
package policy

import (
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/callgate/callgate/effect"
	"github.com/callgate/callgate/internal/builtin"
	"github.com/callgate/callgate/internal/paths"
)

// Config is what a [Policy] is compiled from. Its paths are absolute.
type Config struct {
	// Dir is the working directory, and Directories are the additional ones.
	Dir         string
	Directories []string
	Home        string
	// Rules are pooled. Their order matters only to "!" exemptions. The policy keeps the slice.
	Rules []Rule

	// Guarded are the files and folders that hold the policy, trust and the log.
	Guarded []string
	// HasHooks makes Guarded hold even without a deny or ask rule.
	HasHooks bool
	// Plans is the folder in which plan mode may write its plan.
	Plans string
	// BlockReads and BlockWrites confine tools to the working directories.
	BlockReads, BlockWrites bool
	// ReadExempt are paths that BlockReads lets through.
	ReadExempt []string
	// ClassifyAllShell has auto mode set aside every allow rule for the shell.
	ClassifyAllShell bool
}

// A Policy is a compiled set of rules. It never changes, and is safe for concurrent use.
type Policy struct {
	auto   atomic.Pointer[Policy]
	config Config
	// dir and home are resolved. dirs holds each working directory as given and as resolved.
	dir, home string
	dirs      []string
	// guarded is nil unless there is something to guard. Only a write needs it.
	guarded func() []string

	deny, ask, allow ruleSet
	warnings         []*effect.Problem
}

// A ruleSet holds the rules of one behaviour, indexed by what they are about.
type ruleSet struct {
	// strict is set for deny and ask rules, which are read generously.
	strict bool
	count  int
	// foldsNames is set if a wildcard in names is held in lower case too.
	foldsNames bool
	// names are rules without a specifier. named are the tools that have a rule with one.
	names globRules
	named map[string]bool
	// fields are rules on an input, by tool and then by field.
	fields       map[string]map[string]*globRules
	commands     commandRules
	reads, edits pathRules
	hosts        hostRules
}

// Compile returns the policy for a configuration. A deny or ask rule that
// cannot be read is an [*effect.Problem]. Such an allow rule is only a warning.
func Compile(config Config) (*Policy, error) {
	p := &Policy{config: config}
	c := compiler{Policy: p}
	p.dirs = bothSpellings(&c.resolver, slices.Concat([]string{config.Dir}, config.Directories))
	p.dir = c.resolver.Real(config.Dir)
	if c.resolver.Base = p.dir; config.Home != "" {
		p.home = c.resolver.Real(config.Home)
	}
	if config.Plans != "" {
		p.config.Plans = c.resolver.Real(config.Plans)
	}
	sets := [...]*ruleSet{&p.deny, &p.ask, &p.allow}
	for _, set := range sets {
		set.strict, set.named = set != &p.allow, map[string]bool{}
	}
	for i := range p.config.Rules {
		r := &p.config.Rules[i]
		err := c.add(r, plainSpaces(r.Text))
		if err == nil && plainSpaces(r.Text) != r.Text {
			_ = c.add(r, r.Text) // a file's name may really hold such a space
		}
		switch {
		case err == nil:
		case r.Behavior == effect.Allow:
			c.warn(r, "is skipped: "+err.Error())
		default:
			return nil, r.Problemf("the %s rule %s cannot be read: %v", r.Behavior, brief(r.Text), err)
		}
	}
	for _, set := range sets {
		set.seal()
	}
	if config.HasHooks || config.BlockWrites || p.deny.count+p.ask.count > 0 {
		p.guarded = sync.OnceValue(func() (files []string) {
			for _, file := range bothSpellings(new(paths.Resolver), config.Guarded) {
				files = append(files, strings.ToLower(file))
			}
			return files
		})
	}
	return p, nil
}

func bothSpellings(r *paths.Resolver, list []string) (both []string) {
	for _, p := range list {
		both = append(both, p, r.Real(p))
	}
	return slices.Compact(both)
}

// brief quotes text for a message.
func brief(text string) string {
	if runes := []rune(text); len(runes) > 80 {
		text = string(runes[:79]) + "…"
	}
	return `"` + text + `"`
}

// Rules returns the rules that the policy was compiled from. They must not be changed.
func (p *Policy) Rules() []Rule { return p.config.Rules }

// Warnings returns the rules that are skipped or that look mistaken.
func (p *Policy) Warnings() []*effect.Problem { return p.warnings }

// Removes returns the deny rule that withholds a tool from the model, or nil.
func (p *Policy) Removes(tool string) *Rule { return p.deny.bare(builtin.Current(tool)) }

// Names reports whether an allow rule is about this tool.
func (p *Policy) Names(tool string) bool { return p.allow.named[tool] || p.allow.bare(tool) != nil }

// HasAllowRules reports whether there is an allow list.
func (p *Policy) HasAllowRules() bool { return p.allow.count > 0 }

type compiler struct {
	*Policy
	resolver paths.Resolver
}

func (c *compiler) warn(r *Rule, message string) {
	c.warnings = append(c.warnings, r.Problemf("the %s rule %s %s", r.Behavior, brief(r.Text), message))
}

func (p *Policy) set(behavior effect.Behavior) *ruleSet {
	switch behavior {
	case effect.Deny:
		return &p.deny
	case effect.Ask:
		return &p.ask
	case effect.Allow:
		return &p.allow
	}
	return nil
}

func (c *compiler) add(r *Rule, text string) error {
	set := c.set(r.Behavior)
	if set == nil {
		return errors.New("its behaviour is not allow, ask or deny")
	}
	f, err := parseRule(text)
	if errors.Is(err, errBarePath) && set.strict {
		f, err = parseRule("Read(" + text + ")")
	}
	if err != nil {
		return err
	}
	if set.strict && !f.known && !strings.ContainsAny(f.name, "_*") {
		c.warn(r, "names no built-in tool")
	}
	// "Tool(*)" is the tool's name. For Read and Edit it is a path as well, which alone is narrow enough to allow.
	all, hasPaths := f.spec == "*" || f.spec == ":*", f.name == "Read" || f.name == "Edit"
	bare := !f.scoped || set.strict && f.spec == "" || all && (set.strict || !hasPaths)
	if bare {
		err = set.addName(f.name, r)
	}
	if !bare || all && hasPaths {
		if err = c.addScoped(set, f, r); err == nil {
			set.named[f.name] = true
		}
	}
	if err == nil {
		set.count++
	}
	return err
}

func (c *compiler) addScoped(set *ruleSet, f form, r *Rule) error {
	if f.spec == "" {
		return errors.New("its parentheses are empty")
	}
	if strings.Contains(f.name, "*") {
		return errors.New("a tool name with a wildcard takes no specifier")
	}
	if field, value, ok := f.parameter(); ok {
		switch {
		case !set.strict:
			return errors.New("only deny and ask rules can match an input by name")
		case field != f.tool.Field:
			set.addField(f.name, field, globRule{glob: globOf(value), rule: r})
			return nil
		case f.tool.Kind.IsPath():
			set.addField(f.name, field, globRule{glob: globOf(value), rule: r})
		}
		f.spec = value
	}
	switch {
	case f.tool.Kind == effect.Script:
		return set.commands.add(f.spec, r, set.strict, c.config.Home)
	case f.tool.Kind.IsPath():
		return c.addPath(set, f, r)
	case f.tool.Kind == effect.Fetch:
		return set.hosts.put(f.spec, r, set.strict)
	}
	return c.addText(set, f, r)
}

func (s *ruleSet) seal() {
	s.names.seal()
	for _, fields := range s.fields {
		for _, rules := range fields {
			rules.seal()
		}
	}
	s.commands.seal()
	s.reads.names.seal()
	s.edits.names.seal()
	s.hosts.seal()
}
