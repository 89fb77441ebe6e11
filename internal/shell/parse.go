package shell

import (
	"errors"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"

	"mvdan.cc/sh/v3/syntax"

	"github.com/callgate/callgate/effect"
)

// maxFrames bounds the parser's recursion, which has no limit of its own and
// whose stack overflow could not be recovered from. It is far above what
// maxDepth lets through.
const maxFrames = 3000

var errTooDeep = errors.New(tooDeep)

// A parser is reused, and feeds itself so that it can watch its own depth:
// counting brackets beforehand can be fooled by quoting.
type parser struct {
	*syntax.Parser
	text  strings.Reader
	reads int
	dash  bool
}

var parsers = sync.Pool{New: func() any { return &parser{Parser: syntax.NewParser()} }}

func (a *analyzer) newParser(src string) *parser {
	p := parsers.Get().(*parser)
	if p.dash != a.dash {
		p.dash = a.dash
		syntax.Variant(map[bool]syntax.LangVariant{false: syntax.LangBash, true: syntax.LangPOSIX}[a.dash])(p.Parser)
	}
	p.text.Reset(src)
	p.reads = 0
	return p
}

func (p *parser) Read(b []byte) (int, error) {
	var frame [1]uintptr
	if p.reads++; p.reads > 2 && runtime.Callers(maxFrames, frame[:]) > 0 {
		return 0, errTooDeep
	}
	return p.text.Read(b)
}

// carriageReturn stands in for "\r", which the parser takes for a space and bash does not.
const carriageReturn = "\x1f"

// bashisms mean something else, and no error, to a shell that lacks them.
var bashisms = []string{"$'", `$"`, "$[", "{", "&>", "[[", "((", "+=", "]=", "declare", "let ", "printf -v", "shopt", "function", "pushd", "time "}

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
			return a.script(strings.NewReplacer("$((", "$((", "((", "( (", "&>", "& >").Replace(src), in)
		})
	}
	// The parser joins lines after a comment that ends in a backslash. Bash does not.
	src = a.endComments(src)

	outer := a.src
	a.src = src
	p := a.newParser(src)
	out, failed := outcome{ok: in}, false
	for s, err := range p.StmtsSeq(p) {
		switch {
		case failed:
		case err != nil:
			a.syntaxError(err)
			failed = true
		default:
			out = a.stmt(s, out.all())
			a.after = ";"
			if a.over {
				p.text.Reset("")
			}
		}
	}
	parsers.Put(p)
	a.src = outer
	return out
}

func (a *analyzer) syntaxError(err error) {
	if errors.Is(err, errTooDeep) {
		a.limit(tooDeep)
		return
	}
	if !a.dash { // dash stops there too, and bash's reading stands
		a.unreadable("it does not parse ("+err.Error()+")", "")
	}
}

// endComments blanks the backslash at the end of a comment.
func (a *analyzer) endComments(src string) string {
	const rounds = 8 // a repair can reveal a further comment
	for range rounds {
		if !strings.Contains(src, "\\\n") || !strings.Contains(src, "#") {
			return src
		}
		p := a.newParser(src + "\n:") // a statement for the last comments to belong to
		syntax.KeepComments(true)(p.Parser)
		fixed := []byte(src)
		for s, err := range p.StmtsSeq(p) {
			if err == nil {
				blankBackslashes(s, fixed)
			}
		}
		syntax.KeepComments(false)(p.Parser)
		parsers.Put(p)
		if string(fixed) == src {
			return src
		}
		src = string(fixed)
	}
	a.unreadable("its comments cannot be told from its code", "")
	return src
}

func blankBackslashes(s *syntax.Stmt, src []byte) {
	depth := 0
	syntax.Walk(s, func(n syntax.Node) bool {
		if c, ok := n.(*syntax.Comment); ok && strings.HasSuffix(c.Text, "\\\n") {
			if at := int(c.Hash.Offset()) + len(c.Text) - 1; at < len(src) && src[at] == '\\' {
				src[at] = ' '
			}
		}
		if n == nil {
			depth--
			return false
		}
		if depth == maxFrames {
			return false
		}
		depth++
		return true
	})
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
	w, err := p.Document(p)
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
