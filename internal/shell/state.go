package shell

import (
	"slices"
	"strings"

	"github.com/callgate/callgate/effect"
)

// A state is what the shell remembers between commands. It is never changed in place.
type state struct {
	dir  string
	vars []binding // sorted by name
}

// A binding is a variable. Other things that the shell remembers are bindings
// too, under names that no variable can have.
type binding struct {
	name   string
	values []string
	fn     *function
	// outer is the state before a variable became local. It is nil if there may be several.
	outer    *state
	exported bool
	// risky is set if the value can change what later programs do.
	risky bool
}

const (
	positional     = "@"
	scriptName     = "0"
	dirStack       = " dirs"
	untracked      = " untracked" // set once assignments can no longer be followed
	functionPrefix = " function "
	aliasPrefix    = " alias "
	constantPrefix = " readonly "
	localPrefix    = " local "
	optionPrefix   = " shopt "
)

var unknownValue = []string{effect.GapWords}

func (s *state) find(name string) (int, bool) {
	return slices.BinarySearchFunc(s.vars, name, func(b binding, name string) int { return strings.Compare(b.name, name) })
}

func (s *state) get(name string) *binding {
	if i, ok := s.find(name); ok {
		return &s.vars[i]
	}
	return nil
}

func (s *state) with(b binding) *state {
	next := &state{dir: s.dir, vars: make([]binding, len(s.vars), len(s.vars)+1)}
	copy(next.vars, s.vars)
	if i, ok := s.find(b.name); ok {
		next.vars[i] = b
	} else {
		next.vars = slices.Insert(next.vars, i, b)
	}
	return next
}

func (s *state) keep(keep func(binding) bool) *state {
	return &state{dir: s.dir, vars: slices.DeleteFunc(slices.Clone(s.vars), func(b binding) bool { return !keep(b) })}
}

// restore gives name the binding that it has in old.
func (s *state) restore(name string, old *state) *state {
	if b := old.get(name); b != nil {
		return s.with(*b)
	}
	return s.keep(func(b binding) bool { return b.name != name })
}

func (s *state) in(dir string) *state { return &state{dir: dir, vars: s.vars} }

func (b binding) equal(c binding) bool {
	return b.name == c.name && b.fn == c.fn && b.outer == c.outer && b.exported == c.exported && b.risky == c.risky && slices.Equal(b.values, c.values)
}

func (s *state) equal(t *state) bool {
	return s == t || s.dir == t.dir && slices.EqualFunc(s.vars, t.vars, binding.equal)
}

// join returns a state that stands for both: where they differ it knows nothing.
func (s *state) join(t *state) *state {
	out := &state{dir: s.dir}
	if s.dir != t.dir {
		out.dir = effect.GapWord
	}
	for _, b := range s.vars {
		out.vars = append(out.vars, b.join(t.get(b.name)))
	}
	for _, b := range t.vars {
		if s.get(b.name) == nil {
			out.vars = append(out.vars, b.join(nil))
		}
	}
	slices.SortFunc(out.vars, func(b, c binding) int { return strings.Compare(b.name, c.name) })
	return out
}

func (b binding) join(c *binding) binding {
	switch {
	case c == nil:
		return binding{name: b.name, values: unknownValue, risky: b.risky}
	case b.equal(*c):
		return b
	}
	out := binding{name: b.name, values: unknownValue, exported: b.exported && c.exported, risky: b.risky || c.risky}
	if b.numeric() && c.numeric() {
		out.values = []string{effect.GapNumber}
	}
	return out
}

func (b binding) numeric() bool {
	return len(b.values) == 1 && (b.values[0] == effect.GapNumber || isDigits(b.values[0])) && b.name != positional
}

func isDigits(s string) bool { return s != "" && strings.Trim(s, "0123456789") == "" }

// states are the states that the shell may be in. Past four, they are joined.
type states struct {
	n  int
	at [4]*state
}

func only(s *state) states { return states{n: 1, at: [4]*state{s}} }

func (set *states) list() []*state { return set.at[:set.n] }

func (set states) add(more ...*state) states {
	for _, s := range more {
		switch {
		case slices.ContainsFunc(set.list(), s.equal):
		case set.n == len(set.at):
			if i := slices.IndexFunc(set.list(), func(t *state) bool { return t.dir == s.dir }); i >= 0 {
				set.at[i] = set.at[i].join(s)
			} else {
				set = only(set.joined().join(s))
			}
		default:
			set.at[set.n] = s
			set.n++
		}
	}
	return set
}

func (set states) union(other states) states { return set.add(other.list()...) }

// joined needs a set that is not empty.
func (set states) joined() *state {
	s := set.at[0]
	for _, t := range set.list()[1:] {
		s = s.join(t)
	}
	return s
}

func (set states) each(f func(*state) *state) (out states) {
	for _, s := range set.list() {
		out = out.add(f(s))
	}
	return out
}

// An outcome holds the states after a command succeeds and after it fails.
type outcome struct{ ok, fail states }

func both(set states) outcome { return outcome{set, set} }

func (o outcome) all() states { return o.ok.union(o.fail) }

func (o outcome) union(p outcome) outcome { return outcome{o.ok.union(p.ok), o.fail.union(p.fail)} }

func (o outcome) each(f func(*state) *state) outcome { return outcome{o.ok.each(f), o.fail.each(f)} }
