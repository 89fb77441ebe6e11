package policy

import (
	"slices"
	"strings"
)

// A part is one command of a Bash pattern.
type part struct {
	// after is the operator that joins it to the part before.
	after string
	// written is its text, and words are its words without their quotes.
	written   string
	words     []string
	redirects bool
}

var patternEscapes = strings.NewReplacer(`\\`, `\`, `\(`, "(", `\)`, ")", `\*`, "*", "*", wild)

// readEscapes marks the wildcards of a Bash pattern, and undoes the escapes of a saved rule.
func readEscapes(spec string) string {
	if !strings.Contains(spec, `\`) {
		return string(globOf(spec))
	}
	return patternEscapes.Replace(spec)
}

// splitPattern takes a Bash pattern apart. It is not a shell line, so it need
// not parse: balanced reports whether its quotes close.
func splitPattern(text string) (parts []part, balanced bool) {
	if !strings.ContainsAny(text, "\"'\\;&|<>\n") {
		return []part{{written: text, words: strings.Fields(text)}}, true
	}
	var (
		p            part
		word         []byte
		inWord       bool
		quote        byte
		start, depth int
	)
	endWord := func() {
		if inWord {
			p.words = append(p.words, string(word))
		}
		word, inWord = word[:0], false
	}
	for i := 0; i < len(text); i++ {
		ch := text[i]
		switch {
		case ch == '\\' && quote != '\'' && i+1 < len(text) && (quote == 0 || strings.IndexByte("\"\\$`", text[i+1]) >= 0):
			i++
			word, inWord = append(word, text[i]), true
		case quote != 0 && ch == quote:
			quote = 0
		case quote == 0 && (ch == '"' || ch == '\''):
			quote, inWord = ch, true
		case quote != 0 || depth > 0 && ch != ')' || strings.IndexByte(" \t\n;&|<>", ch) < 0:
			if quote == 0 && ch == '(' {
				depth++
			} else if quote == 0 && ch == ')' && depth > 0 {
				depth--
			}
			word, inWord = append(word, ch), true
		case ch == ' ' || ch == '\t':
			endWord()
		case ch == '<' || ch == '>' || strings.HasPrefix(text[i:], "&>"):
			endWord()
			p.words, p.redirects = append(p.words, text[i:i+1]), true
			i += len(text[i+1:]) - len(strings.TrimLeft(text[i+1:], "<>&|"))
		default:
			endWord()
			p.written = strings.TrimSpace(text[start:i])
			op := text[i : i+1]
			if next := text[i:min(i+2, len(text))]; next == "&&" || next == "||" {
				op, i = next, i+1
			} else if next == "|&" {
				i++
			} else if op != "|" {
				op = ";"
			}
			parts, p, start = append(parts, p), part{after: op}, i+1
		}
	}
	endWord()
	p.written = strings.TrimSpace(text[start:])
	return slices.DeleteFunc(append(parts, p), func(p part) bool { return p.words == nil }), quote == 0
}

// joinWords joins words with spaces. If exact is set, a space within a word
// becomes another character, so that one word cannot pass for two.
func joinWords(first string, rest []string, exact bool) string {
	if len(rest) == 0 && !exact {
		return first
	}
	size := len(first)
	for _, word := range rest {
		size += 1 + len(word)
	}
	var b strings.Builder
	b.Grow(size)
	for i := -1; i < len(rest); i++ {
		word := first
		if i >= 0 {
			word = rest[i]
			b.WriteByte(' ')
		}
		if exact {
			word = strings.ReplaceAll(word, " ", "\x00")
		}
		b.WriteString(word)
	}
	return b.String()
}

// isJoined reports whether text is just the words with a space between each two.
func isJoined(text string, words []string) bool {
	for i, word := range words {
		rest, ok := strings.CutPrefix(text, word)
		if ok && i < len(words)-1 {
			rest, ok = strings.CutPrefix(rest, " ")
		}
		if text = rest; !ok || strings.Contains(word, " ") {
			return false
		}
	}
	return text == ""
}

// withHome returns words with the home folder written out, or nil if none names it.
func withHome(words []string, home string) (expanded []string) {
	for i, word := range words {
		for _, name := range [...]string{"~", "$HOME", "${HOME}"} {
			if rest, ok := strings.CutPrefix(word, name); ok && home != "" && (rest == "" || rest[0] == '/' || rest == wild) {
				if expanded == nil {
					expanded = slices.Clone(words)
				}
				expanded[i] = home + rest
			}
		}
	}
	return expanded
}
