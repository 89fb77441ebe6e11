package shell

import (
	"math"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/callgate/callgate/effect"
	"github.com/callgate/callgate/internal/paths"
)

// wordNotes are facts about how the present command's words were written.
type wordNotes struct {
	// substituted is set if a whole word is the unknown output of a command.
	substituted bool
	// patterned is set if the first word is a pattern.
	patterned bool
	// guarded is set if ${NAME:?} makes sure that an unknown value is not empty.
	guarded bool
	// testing is set while a value is only tested for being empty.
	testing bool
}

// An expansion builds the fields that words expand to.
type expansion struct {
	*analyzer
	// split is set where the shell splits fields and expands patterns.
	split  bool
	fields []string
	// text is the field so far, and pattern is the same with its quoted characters escaped.
	text, pattern []byte
	started, wild bool
	// afterBlank is set if a blank has ended the last field, and nothing has come since.
	afterBlank bool
}

// expandFields expands the words of a command.
func (a *analyzer) expandFields(words []*syntax.Word) []string {
	x := expansion{analyzer: a, split: true, fields: make([]string, 0, len(words))}
	for _, w := range words {
		if text, ok := a.plainWord(w); ok {
			x.fields = append(x.fields, text)
			continue
		}
		for _, parts := range a.braces(w) {
			x.word(parts)
			a.notes.patterned = a.notes.patterned || x.wild && len(x.fields) == 0 && len(x.text) > 1
			x.finish()
		}
		if n := len(x.fields); n > 0 && isSubstitution(w.Parts) && effect.Opaque(x.fields[n-1]) {
			a.notes.substituted = true
		}
	}
	a.spend(len(words), 0)
	return x.fields
}

// plainWord returns the text of a word that needs no expansion.
func (a *analyzer) plainWord(w *syntax.Word) (string, bool) {
	if len(w.Parts) != 1 || a.hasReturns {
		return "", false
	}
	switch p := w.Parts[0].(type) {
	case *syntax.Lit:
		return p.Value, !strings.ContainsAny(p.Value, `\*?[{~`)
	case *syntax.SglQuoted:
		return p.Value, !p.Dollar && !strings.Contains(p.Value, gapVariable)
	}
	return "", false
}

func isSubstitution(parts []syntax.WordPart) bool {
	if len(parts) != 1 {
		return false
	}
	if quoted, ok := parts[0].(*syntax.DblQuoted); ok {
		return isSubstitution(quoted.Parts)
	}
	_, ok := parts[0].(*syntax.CmdSubst)
	return ok
}

// expandString expands a word without splitting it.
func (a *analyzer) expandString(w *syntax.Word) string {
	text, _ := a.expandPattern(w)
	return text
}

// expandValue expands the right side of an assignment.
func (a *analyzer) expandValue(w *syntax.Word) string {
	return loosen(a.expandString(w))
}

// expandPattern is expandString, and also returns the word as a pattern.
func (a *analyzer) expandPattern(w *syntax.Word) (text, pattern string) {
	if w == nil {
		return "", ""
	}
	x := expansion{analyzer: a}
	x.word(w.Parts)
	return string(x.text), string(x.pattern)
}

// expandDocument expands the body of a here-document whose delimiter is not quoted.
func (a *analyzer) expandDocument(w *syntax.Word) string {
	if w == nil {
		return ""
	}
	x := expansion{analyzer: a}
	x.parts(w.Parts, "$`\\")
	return string(x.text)
}

func (x *expansion) word(parts []syntax.WordPart) {
	x.afterBlank = false
	if len(parts) > 0 {
		if lit, ok := parts[0].(*syntax.Lit); ok {
			x.bare(x.tilde(lit.Value, len(parts) == 1))
			parts = parts[1:]
		}
	}
	x.parts(parts, "")
}

// tilde expands the beginning of a word, or of the value in NAME=value, and returns the rest.
func (x *expansion) tilde(text string, alone bool) string {
	if name, value, ok := strings.Cut(text, "=~"); ok && x.split && !x.dash && syntax.ValidName(name) {
		x.quoted(name + "=")
		text = "~" + value
	}
	user, _, slash := strings.Cut(text, "/")
	if !strings.HasPrefix(user, "~") || !slash && !alone || strings.Contains(user, `\`) {
		return text
	}
	switch user[1:] {
	case "":
		x.quoted(strings.Join(x.parameter("HOME"), " "))
	case "+":
		x.quoted(x.st.dir)
	case "-":
		x.quoted(strings.Join(x.parameter("OLDPWD"), " "))
	case path.Base(x.env.Home):
		x.quoted(x.env.Home)
	default:
		x.quoted(effect.GapWord)
	}
	return text[len(user):]
}

// parts expands a word's parts. Within quotes, escapable lists what a backslash escapes.
func (x *expansion) parts(parts []syntax.WordPart, escapable string) {
	if !x.descend() {
		return
	}
	defer x.ascend()
	inQuotes := escapable != ""
	for _, part := range parts {
		switch p := part.(type) {
		case *syntax.Lit:
			if inQuotes {
				x.quoted(unescape(p.Value, escapable))
			} else {
				x.bare(p.Value)
			}
		case *syntax.SglQuoted:
			x.singleQuoted(p, inQuotes)
		case *syntax.DblQuoted:
			x.started = x.started || len(p.Parts) == 0
			x.parts(p.Parts, "$`\\\"")
		case *syntax.ParamExp:
			x.paramExp(p, escapable)
		case *syntax.CmdSubst:
			x.value(strings.TrimRight(x.substitute(p), "\n"), inQuotes)
		case *syntax.ArithmExp:
			x.arithmetic(p.X)
			x.quoted(effect.GapNumber)
		case *syntax.ProcSubst:
			x.quoted(x.processSubstitution(p))
		case *syntax.ExtGlob:
			x.evaluated(p.Pattern.Value)
			x.quoted(effect.GapWord) // what it may match is looked for where the word is used
		default:
			x.quoted(effect.GapWords)
		}
	}
}

func (x *expansion) singleQuoted(p *syntax.SglQuoted, inQuotes bool) {
	switch {
	case inQuotes: // only within "${NAME:-'…'}", where these quotes protect nothing
		x.evaluated(p.Value)
		x.quoted("'" + p.Value + "'")
	case p.Dollar:
		text, _, _ := strings.Cut(decodeEscapes(p.Value), "\x00")
		x.quoted(text)
	case strings.Contains(p.Value, gapVariable):
		x.quoted(effect.GapWord)
	default:
		x.quoted(p.Value)
	}
}

func unescape(text, escapable string) string {
	if strings.IndexByte(text, '\\') < 0 {
		return text
	}
	var b strings.Builder
	for i := 0; i < len(text); i++ {
		if text[i] == '\\' && i+1 < len(text) {
			if text[i+1] == '\n' {
				i++
				continue
			}
			if strings.IndexByte(escapable, text[i+1]) >= 0 {
				i++
			}
		}
		b.WriteByte(text[i])
	}
	return b.String()
}

func (x *expansion) add(text, pattern string) {
	if x.hasReturns {
		text, pattern = strings.ReplaceAll(text, carriageReturn, "\r"), strings.ReplaceAll(pattern, carriageReturn, "\r")
	}
	if x.afterBlank = false; x.spend(0, len(text)) {
		x.text, x.pattern, x.started = append(x.text, text...), append(x.pattern, pattern...), true
	}
}

func (x *expansion) quoted(text string) { x.add(text, paths.Escape(text)) }

// bare adds text that was written without quotes.
func (x *expansion) bare(text string) {
	if text != "" {
		x.wild = x.wild || strings.ContainsAny(text, "*?[")
		x.add(paths.Unescape(text), text)
	}
}

// value adds the result of an expansion, split into fields unless it is quoted.
func (x *expansion) value(text string, inQuotes bool) {
	switch {
	case inQuotes && x.split:
		x.quoted(strings.ReplaceAll(text, effect.GapWords, effect.GapWord))
		return
	case inQuotes:
		x.quoted(text)
		return
	}
	separators := ""
	if x.split {
		separators = " \t\n"
		if b := x.st.get("IFS"); b != nil && len(b.values) > 0 {
			separators = b.values[0]
		}
	}
	if !effect.Known(separators) {
		text, separators = effect.GapWords, ""
	}
	for text != "" && !x.over {
		end := strings.IndexAny(text, separators)
		if end < 0 {
			end = len(text)
		}
		if end > 0 {
			x.wild = x.wild || strings.ContainsAny(text[:end], "*?[")
			x.add(text[:end], text[:end])
		}
		if end == len(text) {
			break
		}
		// Blanks around another separator belong to it.
		blank := strings.ContainsAny(text[end:end+1], " \t\n")
		if ended := x.started; blank {
			x.afterBlank = x.afterBlank || ended
		} else {
			x.started, x.afterBlank = ended || !x.afterBlank, false
		}
		x.finish()
		text = text[end+1:]
	}
}

// finish ends a field, and replaces a pattern with the paths that it matches.
func (x *expansion) finish() {
	if x.started && x.spend(1, 0) {
		if x.wild {
			x.fields = append(x.fields, x.matches(string(x.text), string(x.pattern))...)
		} else {
			x.fields = append(x.fields, string(x.text))
		}
	}
	x.text, x.pattern, x.started, x.wild = x.text[:0], x.pattern[:0], false, false
}

func (a *analyzer) matches(text, pattern string) []string {
	if text == "[" || text == "[[" || a.elsewhere || len(text) > paths.MaxLength {
		return []string{text}
	}
	if !effect.Known(text) {
		return []string{text}
	}
	unsure := func(b binding) bool { return strings.HasPrefix(b.name, optionPrefix) && b.values != nil }
	if !paths.IsAbs(text) && !effect.Known(a.st.dir) || slices.ContainsFunc(a.st.vars, unsure) {
		return []string{effect.GapWords + "/" + text}
	}
	option := func(name string) bool { return a.st.get(optionPrefix+name) != nil }
	if option("noglob") {
		return []string{text}
	}
	g := &a.globber
	g.Dots, g.Stars, g.Fold = option("dotglob") || a.st.get("GLOBIGNORE") != nil, option("globstar"), option("nocaseglob")
	g.DotDot = a.posix
	found := a.glob(g, pattern)
	g.DotDot = false
	a.spend(len(found), 0)
	if len(found) == 0 {
		if option("nullglob") {
			return nil
		}
		found = []string{text}
	}
	if sweeps(pattern) {
		a.sweeps = append(a.sweeps, sweep{dir: a.st.dir, pattern: text, matches: found})
	}
	return found
}

// substitute follows $(…) and returns its output.
func (a *analyzer) substitute(p *syntax.CmdSubst) string {
	if p.TempFile || p.ReplyVar { // ${ …; } runs in the present shell
		a.bind(binding{name: untracked})
		a.st = a.st.in(effect.GapWord)
	}
	return a.subshellOutput(p.Stmts)
}

func (a *analyzer) subshellOutput(list []*syntax.Stmt) string {
	if semicolonAfterDocument(list) {
		a.unreadable("bash 5.2 drops a semicolon that follows a here-document within a substitution", "")
	}
	after, notes := a.after, a.notes
	text := a.capture(func() outcome {
		a.after = ""
		if a.stdin.kind != noInput {
			a.stdin = piped(effect.GapWords)
		}
		if len(list) == 1 && list[0].Cmd == nil { // $(<file)
			a.print(effect.GapWords)
		}
		return a.stmts(list, only(a.st))
	})
	a.after, a.notes = after, notes
	return text
}

// semicolonAfterDocument reports whether "git; push" in list might run as one command.
func semicolonAfterDocument(list []*syntax.Stmt) bool {
	document, semicolon := uint(math.MaxUint), uint(0)
	for _, s := range list {
		syntax.Walk(s, func(node syntax.Node) bool {
			switch x := node.(type) {
			case *syntax.Word:
				return false // a substitution within is looked at in its turn
			case *syntax.Stmt:
				if x.Semicolon.IsValid() && !x.Background {
					semicolon = max(semicolon, x.Semicolon.Offset())
				}
			case *syntax.Redirect:
				if x.Op == syntax.Hdoc || x.Op == syntax.DashHdoc {
					document = min(document, x.OpPos.Offset())
				}
			}
			return true
		})
	}
	return semicolon > document
}
