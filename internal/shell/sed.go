package shell

import (
	"strings"

	"github.com/callgate/callgate/effect"
	"github.com/callgate/callgate/internal/paths"
)

func (c *call) sed() {
	suffix, inPlace := c.value("-i")
	if inPlace && len(c.operands) > 1 && c.operands[0] == "" {
		// BSD's -i takes the next word as its suffix. To GNU sed, that is an
		// empty script, and the script is a file.
		if c.operands = c.operands[1:]; paths.Exists(locate(c.dir, c.operands[0])) {
			c.use(edit, c.operands[0])
		}
	}
	scripts := c.values("-e")
	if c.marks&first == 0 && len(c.operands) > 0 {
		scripts = c.operands[:1]
	}
	s := sedScript{call: c, rest: strings.ReplaceAll(strings.Join(scripts, "\n"), effect.GapNumber, "0")}
	if !effect.Known(s.rest) || !s.commands() || strings.ContainsAny(suffix, "/*") {
		c.cmd.Class = changes
	}
	c.useOperands()
	for _, file := range c.roots(false) {
		if suffix != "" && !isFound(file) {
			c.use(write, file+suffix)
		}
	}
}

// A sedScript is read for the commands that reach beyond the stream: r, w and e.
type sedScript struct {
	*call
	rest string
}

// commands reports whether the whole script is understood and runs nothing.
func (s *sedScript) commands() bool {
	for {
		if s.skip(" \t\n;}"); s.rest == "" {
			return true
		}
		if !s.address() || s.take(",") && !s.address() {
			return false
		}
		if s.skip(" \t!"); s.rest == "" || !s.command() {
			return false
		}
	}
}

func (s *sedScript) skip(chars string) { s.rest = strings.TrimLeft(s.rest, chars) }

func (s *sedScript) take(prefix string) (ok bool) {
	s.rest, ok = strings.CutPrefix(s.rest, prefix)
	return ok
}

func (s *sedScript) line() (text string) {
	text, s.rest, _ = strings.Cut(s.rest, "\n")
	return strings.TrimLeft(text, " \t")
}

func (s *sedScript) address() bool {
	s.skip(" \t")
	if s.take(`\`) || strings.HasPrefix(s.rest, "/") {
		if !s.delimited(true) {
			return false
		}
		s.skip("IM")
	}
	s.skip("0123456789$~+ \t")
	return true
}

// delimited skips a delimiter and one part ended by it for each argument, which says if that part is a regular expression.
func (s *sedScript) delimited(regexps ...bool) bool {
	if s.rest == "" || s.rest[0] == '\\' || s.rest[0] == '\n' || s.rest[0] >= 0x80 {
		return false
	}
	delimiter, i := s.rest[0], 1
	for _, regexp := range regexps {
		for ; i < len(s.rest) && s.rest[i] != delimiter; i++ {
			if s.rest[i] == '\\' {
				i++
			} else if s.rest[i] == '[' && regexp {
				i += bracketLength(s.rest[i:]) - 1
			}
		}
		if i++; i > len(s.rest) {
			return false
		}
	}
	s.rest = s.rest[i:]
	return true
}

// bracketLength returns the length of the bracket expression that s begins with, or of s if it has no end.
func bracketLength(s string) int {
	i := 1
	for _, c := range []byte("^]") {
		if i < len(s) && s[i] == c {
			i++
		}
	}
	for ; i < len(s) && s[i] != ']'; i++ {
		if s[i] == '[' && i+1 < len(s) && strings.IndexByte(":.=", s[i+1]) >= 0 {
			end := strings.Index(s[i+2:], s[i+1:i+2]+"]")
			if end < 0 {
				return len(s)
			}
			i += end + 3
		}
	}
	return min(i+1, len(s))
}

func (s *sedScript) command() bool {
	name := s.rest[0]
	s.rest = s.rest[1:]
	switch name {
	case '{', '}', '=', 'd', 'D', 'g', 'G', 'h', 'H', 'n', 'N', 'p', 'P', 'x', 'z', 'F':
	case 'l', 'q', 'Q':
		s.skip("0123456789 \t")
	case '#':
		s.line()
	case ':', 'b', 't', 'T':
		s.skip(" \t")
		s.rest = strings.TrimLeftFunc(s.rest, func(r rune) bool { return !strings.ContainsRune("; \t\n}", r) })
	case 'a', 'i', 'c':
		for text := s.line(); (len(text)-len(strings.TrimRight(text, `\`)))%2 == 1; {
			text = s.line()
		}
	case 'r', 'R':
		s.pathTree(effect.Read, s.line(), nil)
	case 'w', 'W':
		s.writes()
	case 'y':
		return s.delimited(false, false)
	case 's':
		return s.substitution()
	case 'e':
		s.runs(s.line())
	default:
		return false
	}
	return true
}

func (s *sedScript) substitution() bool {
	if !s.delimited(true, false) {
		return false
	}
	for {
		s.skip("gpiImM0123456789 \t")
		if !s.take("e") {
			break
		}
		s.runs("")
	}
	if s.take("w") {
		s.writes()
	}
	return true
}

func (s *sedScript) writes() {
	if file := s.line(); file != "/dev/stdout" && file != "/dev/stderr" {
		s.cmd.Class = changes
		s.use(write, file)
	}
}

// runs follows the e command. With no text, it runs the line being edited.
func (s *sedScript) runs(line string) {
	if s.cmd.Class = changes; line == "" {
		line = effect.GapWords
	}
	s.shellCode(line)
}
