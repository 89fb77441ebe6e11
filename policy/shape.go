package policy

import (
	"path"
	"slices"
	"strings"

	"github.com/callgate/callgate/effect"
	"github.com/callgate/callgate/internal/shell"
)

// A shape is a deny or ask pattern read as its program would read it, so that
// the order, bundling and spelling of options do not matter.
type shape struct {
	of       *commandRule
	program  string
	flags    []effect.Flag
	operands []string
	joined   glob
	// open is set if there may be further options and operands.
	open bool
	// anyFile is set if the one operand may be any of the command's.
	anyFile bool
}

// fit is how well a pattern matches.
type fit uint8

const (
	misses fit = iota
	mayFit
	fits
)

func newShape(words []string, open bool, of *commandRule) *shape {
	if strings.Contains(path.Base(words[0]), wild) {
		return nil
	}
	s := &shape{of: of, open: open || strings.HasSuffix(words[len(words)-1], wild)}
	if slices.ContainsFunc(words, func(word string) bool { return strings.Contains(word, wild) }) {
		words = slices.Clone(words)
		for i, word := range words {
			if name, _, valued := strings.Cut(word, "="); strings.HasPrefix(word, "-") && strings.Contains(name, wild) {
				if words[i] = strings.TrimSuffix(word, wild); valued || strings.Contains(words[i], wild) || strings.Trim(words[i], "-") == "" {
					return nil
				}
			}
		}
	}
	c := shell.Describe(words)
	s.program, s.flags, s.operands = c.Name, c.Flags, c.Operands
	for n := len(s.operands); n > 0 && s.operands[n-1] == wild; n-- {
		s.operands, s.open = s.operands[:n-1], true
	}
	s.joined = glob(strings.Join(s.operands, " "))
	s.anyFile = c.Files && len(s.operands) == 1
	return s
}

func (s *shape) key() string {
	if s.anyFile || s.joined == "" {
		return s.program
	}
	return s.program + " " + s.joined.prefix()
}

// isVague reports whether the words of a command leave its shape open.
func isVague(c *effect.Command) bool {
	return c.Loose != 0 || slices.ContainsFunc(c.Operands, func(word string) bool { return !effect.Known(word) })
}

func (s *shape) fit(c *effect.Command) fit {
	if c.Name != s.program {
		return misses
	}
	operands := s.fitOperands(c.Operands)
	if operands == misses && c.Loose != 0 {
		var firm []string
		for i, operand := range c.Operands {
			if i >= 64 || c.Loose>>i&1 == 0 {
				firm = append(firm, operand)
			}
		}
		operands = min(mayFit, s.fitOperands(firm))
	}
	if operands == misses {
		return misses
	}
	return min(operands, s.fitFlags(c))
}

func (s *shape) fitFlags(c *effect.Command) fit {
	result := fits
	for _, want := range s.flags {
		best := misses
		if c.OpenFlags {
			best = mayFit
		}
		for _, have := range c.Flags {
			if have.Name == want.Name && want.Value == "" {
				best = fits
			} else if have.Name == want.Name {
				best = max(best, fitWord(want.Value, have.Value))
			}
		}
		result = min(result, best)
	}
	if !s.open && slices.ContainsFunc(c.Flags, func(have effect.Flag) bool {
		return !have.Global && have.Name != "--" && !slices.ContainsFunc(s.flags, func(want effect.Flag) bool { return want.Name == have.Name })
	}) {
		return misses
	}
	return result
}

func (s *shape) fitOperands(operands []string) fit {
	if s.anyFile {
		best := misses
		for _, operand := range operands {
			if best = max(best, fitWord(s.operands[0], operand)); operand != "" && path.Clean(operand) == path.Clean(s.operands[0]) {
				return fits
			}
		}
		return best
	}
	if strings.Contains(string(s.joined), wild) && (globRule{glob: s.joined, open: s.open}).matches(strings.Join(operands, " ")) {
		return fits
	}
	result := fits
	for i, want := range s.operands {
		if i == len(operands) {
			return misses
		}
		if result = min(result, fitWord(want, operands[i])); result == misses {
			return misses
		}
		if result == mayFit && strings.Contains(operands[i], effect.GapWords) {
			return mayFit // it may hold the other words too
		}
	}
	if !s.open && len(operands) > len(s.operands) {
		return misses
	}
	return result
}

func fitWord(pattern, word string) fit {
	if glob(pattern).match(word) {
		return fits
	}
	if effect.Known(word) {
		return misses
	}
	// Numbers and the paths that a search found are no subcommands.
	could := effect.MapGaps(word, func(gap string) string {
		if gap == effect.GapWord || gap == effect.GapWords {
			return wild
		}
		return ""
	})
	if strings.Contains(could, wild) && glob(could).match(pattern) {
		return mayFit
	}
	return misses
}
