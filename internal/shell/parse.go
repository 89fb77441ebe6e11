package shell

import (
	"slices"
	"strconv"
	"strings"
	"sync"

	"mvdan.cc/sh/v3/syntax"

	"github.com/callgate/callgate/effect"
)

// A parser is reused, and holds what would otherwise be allocated for each script.
type parser struct {
	*syntax.Parser
	text strings.Reader
	dash bool

	a      *analyzer
	out    outcome
	failed bool
	yield  func(*syntax.Stmt, error) bool
}

var parsers = sync.Pool{New: func() any { return &parser{Parser: syntax.NewParser()} }}

func (a *analyzer) newParser(src string) *parser {
	p := parsers.Get().(*parser)
	if p.dash != a.dash {
		p.dash = a.dash
		syntax.Variant(map[bool]syntax.LangVariant{false: syntax.LangBash, true: syntax.LangPOSIX}[a.dash])(p.Parser)
	}
	p.text.Reset(src)
	return p
}

// carriageReturn stands in for "\r", which the parser takes for a space and bash does not.
const carriageReturn = "\x1f"

// bashisms mean something else, and no error, to a shell that lacks them.
var bashisms = []string{"$'", `$"`, "$[", "{", "&>", "[[", "((", "+=", "]=", "=~", "declare", "let ", "printf -v", "shopt", "function", "select ", "pushd", "time "}

// script follows shell code. Statements before a syntax error count, as bash runs them.
func (a *analyzer) script(src string, in states) outcome {
	if !a.spend(1, len(src)) {
		return outcome{}
	}
	if strings.Contains(src, "\r") {
		// Both readings count, since some shells do drop the character.
		a.apart(func() { a.script(strings.ReplaceAll(strings.ReplaceAll(src, "\r\n", "\n"), "\r", " "), in) })
		src = strings.ReplaceAll(src, "\r", carriageReturn)
		a.hasReturns = true
	}
	if a.posix && !a.dash && slices.ContainsFunc(bashisms, func(s string) bool { return strings.Contains(src, s) }) {
		a.process(func() outcome {
			a.dash, a.out = true, nil
			return a.script(strings.NewReplacer("$((", "$((", "((", "( (", "&>", "& >", "[[", `\[[`, "function", `\function`, "select ", `\select `).Replace(src), in)
		})
	}
	outer := a.src
	a.src = src
	p := a.newParser(src)
	if p.a, p.out, p.failed = a, (outcome{ok: in}), false; p.yield == nil {
		p.yield = p.follow
	}
	p.StmtsSeq(&p.text)(p.yield)
	out := p.out
	p.a, p.out = nil, outcome{}
	parsers.Put(p)
	a.src = outer
	return out
}

func (p *parser) follow(s *syntax.Stmt, err error) bool {
	switch a := p.a; {
	case p.failed:
	case err != nil:
		a.syntaxError(err)
		p.failed = true
	default:
		p.out = a.stmt(s, p.out.all())
		if a.after = ";"; a.over {
			p.text.Reset("")
		}
	}
	return true
}

func (a *analyzer) syntaxError(err error) {
	if strings.Contains(err.Error(), "nesting is deeper") {
		a.limit(tooDeep + ", or chains more than 10,000 commands")
		return
	}
	if !a.dash { // dash stops there too, and bash's reading stands
		a.unreadable("it does not parse ("+err.Error()+")", "")
	}
}

// gapVariable, followed by a gap's tag, names a variable whose value is that gap.
const gapVariable = "__callgate_gap"

// code follows text that a program or builtin runs as shell code.
func (a *analyzer) code(text string, in states) outcome {
	if effect.Opaque(strings.TrimSpace(text)) {
		a.unreadable("the code that it runs cannot be known", a.parentText())
		return both(in)
	}
	if !a.descend() {
		return outcome{}
	}
	defer a.ascend()
	return a.script(effect.MapGaps(text, func(gap string) string {
		if gap != effect.GapNumber {
			a.unknown("an unknown value becomes part of the code that it runs", a.parentText())
		}
		return "${" + gapVariable + strconv.Itoa(int(gap[len(gap)-1])) + "}"
	}), in)
}

// document follows the substitutions in text that the shell expands a second time.
func (a *analyzer) document(text string) {
	text = effect.FillGaps(text, "")
	if !a.spend(1, len(text)) {
		return
	}
	p := a.newParser(text)
	w, err := p.Document(&p.text)
	parsers.Put(p)
	if err != nil {
		a.syntaxError(err)
		return
	}
	a.apart(func() {
		a.src = text
		a.expandDocument(w)
	})
}

func (a *analyzer) parentText() string {
	if a.parent == nil {
		return ""
	}
	return Show(a.parent)
}

// source returns the text between two positions.
func (a *analyzer) source(from, to syntax.Pos) string {
	end := min(int(to.Offset()), len(a.src))
	return a.src[min(int(from.Offset()), end):end]
}

// Show returns a command as a person would read it.
func Show(c *effect.Command) string {
	if c.Text != "" && !strings.Contains(c.Text, gapVariable) {
		return c.Text
	}
	words := make([]string, len(c.Args))
	for i, arg := range c.Args {
		words[i] = Quote(effect.FillGaps(arg, "…"))
	}
	return strings.Join(words, " ")
}

// Quote returns word in a form that the shell reads back as that one word.
func Quote(word string) string {
	if word != "" && !strings.ContainsAny(word, " \t\r\n\"'`\\$&|;<>(){}[]*?!#~") {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
