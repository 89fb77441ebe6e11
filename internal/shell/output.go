package shell

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/callgate/callgate/effect"
	"github.com/callgate/callgate/internal/paths"
)

// This file knows what some programs print, for $(…) and for pipes into a shell or xargs.

func (c *call) prints(text string) {
	c.printed = true
	c.print(text)
}

func (c *call) echo() {
	if c.printed = true; c.out == nil {
		return
	}
	words, end, escapes := c.operands, "\n", false
	for ; len(words) > 0 && len(words[0]) > 1 && words[0][0] == '-' && strings.Trim(words[0][1:], "neE") == ""; words = words[1:] {
		if strings.Contains(words[0], "n") {
			end = ""
		}
		escapes = escapes || strings.Contains(words[0], "e")
	}
	text := loosen(strings.Join(words, " "))
	if strings.Contains(text, `\`) && (escapes || c.posix) { // sh's echo needs no -e
		text = withoutNULs(text)
	}
	c.print(text + end)
}

// withoutNULs decodes escapes. A NUL becomes a gap, since some readers split at it and others drop it.
func withoutNULs(text string) string {
	if !effect.Known(text) || strings.Contains(text, `\c`) {
		return effect.GapWords
	}
	return strings.ReplaceAll(decodeEscapes(strings.ReplaceAll(text, `\01`, `\1`)), "\x00", effect.GapWords)
}

func (c *call) printf() {
	if len(c.operands) == 0 {
		return
	}
	c.cmd.Class = harmless // a format may begin with a dash
	name, assigns := c.value("-v")
	if mayBeOption(c.operands[0]) || strings.Contains(c.operands[0], "%n") {
		c.cmd.Class = changes // it may set a variable
	}
	if c.printed = true; !assigns && c.out == nil {
		return
	}
	text := format(c.operands[0], c.operands[1:])
	if assigns {
		c.assignFirst(name, text)
	} else {
		c.print(text)
	}
}

func format(layout string, args []string) string {
	several := func(arg string) bool { return strings.Contains(arg, effect.GapWords) }
	if strings.Count(layout, "%") > 1 && slices.ContainsFunc(args, several) {
		return effect.GapWords // which verb takes which word cannot be known
	}
	var b strings.Builder
	for layout = withoutNULs(layout); b.Len() < maxLength; {
		before := len(args)
		for rest := layout; rest != ""; rest = rest[min(1, len(rest)):] {
			var plain string
			var verb bool
			plain, rest, verb = strings.Cut(rest, "%")
			b.WriteString(plain)
			switch {
			case !verb:
			case strings.HasPrefix(rest, "%"):
				b.WriteByte('%')
			case !strings.HasPrefix(rest, "s"):
				return effect.GapWords
			case len(args) > 0:
				b.WriteString(loosen(args[0]))
				args = args[1:]
			}
		}
		if len(args) == 0 || len(args) == before {
			return b.String()
		}
	}
	return effect.GapWords
}

// decodeEscapes reads the backslash escapes of $'…'.
func decodeEscapes(s string) string {
	const letters, meanings = `abeEfnrtv\'"?`, "\a\b\x1b\x1b\f\n\r\t\v\\'\"?"
	var b strings.Builder
	for {
		plain, rest, ok := strings.Cut(s, `\`)
		b.WriteString(plain)
		if !ok {
			return b.String()
		}
		if rest == "" {
			return b.String() + `\`
		}
		if i := strings.IndexByte(letters, rest[0]); i >= 0 {
			b.WriteByte(meanings[i])
			s = rest[1:]
			continue
		}
		digits, width, base, alphabet := rest, 3, 8, "01234567"
		if i := strings.IndexByte("xuU", rest[0]); i >= 0 {
			digits, width, base, alphabet = rest[1:], 2<<i, 16, "0123456789abcdefABCDEF"
		}
		width = min(width, len(digits)-len(strings.TrimLeft(digits, alphabet)))
		n, err := strconv.ParseUint(digits[:width], base, 31)
		switch s = digits[width:]; {
		case rest[0] == 'c' && len(rest) > 1:
			b.WriteByte(rest[1] & 0x1f)
			s = rest[2:]
		case err != nil:
			b.WriteByte('\\')
			s = rest
		case rest[0] == 'u' || rest[0] == 'U':
			b.WriteRune(rune(n))
		default:
			b.WriteByte(byte(n))
		}
	}
}

func (c *call) pwd() {
	if dir := c.dir; c.out != nil && c.has("-P") && effect.Known(dir) {
		c.prints(paths.Real(dir) + "\n")
	} else {
		c.prints(dir + "\n")
	}
}

func (c *call) cat() {
	c.useOperands()
	if len(c.given) == 0 && len(c.operands) == 0 && c.stdin.kind == pipedInput {
		c.prints(c.stdin.text)
	}
}

func (c *call) tee() {
	c.useOperands()
	if c.stdin.kind == pipedInput {
		c.prints(c.stdin.text)
		for _, file := range c.operands {
			c.remember(locate(c.dir, file), c.stdin.text, c.has("-a"))
		}
	}
}

// printSubset passes on the files that a search found, of which only some may remain.
func (c *call) printSubset() {
	cuts := c.has("--bytes") || c.has("-o", "-c", "-n") && c.cmd.Name != "head" && c.cmd.Name != "tail"
	if line := strings.TrimSuffix(c.stdin.text, "\n"); isFound(line) && !cuts {
		c.printSome([]string{line})
	} else if line == effect.GapNumber && !cuts {
		c.prints(c.stdin.text)
	}
	if !c.printed {
		c.print(effect.GapWords)
	}
}

// printSome prints some of the files that the words name.
func (c *call) printSome(words []string) {
	if c.out == nil || c.cmd.Class != harmless || len(words) == 0 {
		return
	}
	var some []foundSet
	for _, word := range words {
		if !isFound(word) {
			if !effect.Known(word) || strings.ContainsAny(word, " \t\n'\"\\") || word[:min(1, len(word))] == "-" {
				return
			}
			some = append(some, foundSet{root: locate(c.dir, word), dir: c.dir, named: true})
		}
		some = append(some, c.foundSets(word)...)
	}
	for i := range some {
		some[i].perhaps = true
	}
	c.prints(c.foundToken(some))
}

// which prints a path whose last name is known.
func (c *call) which() {
	if len(c.operands) == 1 && !c.has("-a") {
		c.prints(effect.GapWord + "/" + path.Base(c.operands[0]) + "\n")
	}
}

func (c *call) pathPart() {
	if len(c.operands) != 1 || len(c.given) > 0 || !effect.Known(c.operands[0]) || c.operands[0] == "" {
		return
	}
	p := c.operands[0]
	if trimmed := strings.TrimRight(p, "/"); trimmed != "" {
		p = trimmed
	}
	dir, name := path.Split(p)
	switch trimmed := strings.TrimRight(dir, "/"); {
	case c.cmd.Name == "basename":
		c.prints(path.Base("/"+name) + "\n")
	case dir == "":
		c.prints(".\n")
	case trimmed == "":
		c.prints("/\n")
	default:
		c.prints(trimmed + "\n")
	}
}

func (c *call) realPath() {
	c.useOperands()
	resolves := c.cmd.Name == "realpath" && len(c.given) == 0 || c.cmd.Name == "readlink" && c.has("-f")
	if c.out != nil && resolves && len(c.operands) == 1 {
		if p := locate(c.dir, c.operands[0]); effect.Known(p) {
			c.prints(paths.Real(p) + "\n")
		}
	}
}

func (c *call) date() {
	for _, operand := range c.operands {
		layout, ok := strings.CutPrefix(operand, "+")
		if !ok {
			c.cmd.Class = changes // sets the clock
		}
		for _, verb := range strings.Split("%Y %m %d %H %M %S %s %F %T %y %j %N", " ") {
			layout = strings.ReplaceAll(layout, verb, effect.GapNumber)
		}
		if ok && effect.Known(operand) && !strings.Contains(layout, "%") {
			c.prints(layout + "\n")
		}
	}
}

func (c *call) makeTemp() {
	name := "/tmp/tmp." + effect.GapNumber
	if len(c.operands) > 0 {
		name = strings.TrimRight(c.operands[0], "X") + effect.GapNumber
	}
	if dir, ok := c.value("-p", "--tmpdir"); ok && dir != "" {
		name = dir + "/" + path.Base(name)
	} else if ok || c.has("-t") {
		name = "/tmp/" + path.Base(name)
	}
	c.path(effect.Write, name)
	c.prints(name + "\n")
}

func (c *call) sequence() {
	if len(c.given) == 0 && !strings.Contains(strings.Join(c.operands, ""), "-") {
		c.prints(effect.GapNumber + "\n")
	}
}
