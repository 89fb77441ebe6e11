package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/callgate/callgate/effect"
)

func (c *call) awk() {
	programs := c.values("-e")
	if c.marks&first == 0 && len(c.operands) > 0 {
		programs = c.operands[:1]
	}
	program := strings.ReplaceAll(strings.Join(programs, "\n"), effect.GapNumber, "0")
	// Names are looked for in strings and patterns too, so that no misreading of those can hide one.
	if !effect.Known(program) || usesName(program, "system ARGV ARGC SYMTAB extension") || awkRedirects(program) {
		c.cmd.Class, c.cmd.Stem = changes, 0
		c.scanCode(program)
		if strings.Contains(program, "|") {
			for _, literal := range literals(program) {
				c.guessCommand([]string{literal})
			}
		}
	} else if usesName(program, "ENVIRON") {
		c.cmd.Class = c.cmd.Class.And(observes)
	}
	r := read
	if slices.Contains(c.values("-i"), "inplace") {
		r = edit
	}
	for _, operand := range c.roots(false) {
		if name, _, ok := strings.Cut(operand, "="); !ok || !syntax.ValidName(name) {
			c.use(r, operand)
		}
	}
}

// awkRedirects reports whether a program may use a pipe or a file of its own, or cannot be read.
func awkRedirects(program string) bool {
	var (
		depth, printDepth = 0, -1
		getline           bool
		last              byte = ';' // of the last token; 'a' for a value
	)
	for i := 0; i < len(program); i++ {
		ch := program[i]
		switch {
		case ch == ' ' || ch == '\t':
			continue
		case ch == '\\':
			i++
			continue
		case ch == '#':
			comment, _, _ := strings.Cut(program[i:], "\n")
			i += len(comment) - 1
			continue
		case ch == '"' || ch == '/' && strings.IndexByte("a)]+-", last) < 0:
			n := awkLiteral(program[i:])
			if n < 0 {
				return true
			}
			i, ch = i+n-1, 'a'
		case ch == '/':
			// After ")" or an operator, this may yet open a pattern, in which quotes mean nothing.
			if body, _, closed := strings.Cut(program[i+1:], "/"); closed && last != 'a' && strings.ContainsAny(body, "\"#") && !strings.Contains(body, "\n") {
				return true
			}
		case isNameChar(rune(ch)):
			start := i
			for i+1 < len(program) && isNameChar(rune(program[i+1])) {
				i++
			}
			word := program[start : i+1]
			if getline, ch = getline || word == "getline", 'a'; word == "print" || word == "printf" {
				printDepth = depth
			}
			if listed("print printf return case else do in", word) {
				ch = ','
			}
		case ch == '(':
			depth++
		case ch == ')':
			depth--
		case ch == ';' || ch == '}' || ch == '\n' && strings.IndexByte("a)]", last) >= 0:
			printDepth, getline = -1, false
		case strings.HasPrefix(program[i:], "||"):
			i++
		case ch == '|' || ch == '@' || ch == '>' && depth <= printDepth || ch == '<' && getline:
			return true
		}
		last = ch
	}
	return false
}

// awkLiteral returns the length of the string or pattern that s begins with. It is -1 if awks may differ on that.
func awkLiteral(s string) int {
	for i := 1; i < len(s) && s[i] != '\n'; i++ {
		switch {
		case s[i] == '\\':
			i++
		case s[i] == s[0]:
			return i + 1
		case s[i] == '[' && s[0] == '/':
			n := bracketLength(s[i:])
			if strings.Contains(strings.ReplaceAll(s[i:i+n], `\/`, ""), "/") && strings.ContainsAny(s[i:min(len(s), i+1024)], ">|") {
				return -1
			}
			i += n - 1
		}
	}
	return -1
}
