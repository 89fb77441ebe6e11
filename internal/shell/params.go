package shell

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"mvdan.cc/sh/v3/pattern"
	"mvdan.cc/sh/v3/syntax"

	"github.com/callgate/callgate/effect"
)

// paramExp expands $NAME and ${NAME…}.
func (x *expansion) paramExp(p *syntax.ParamExp, escapable string) {
	inQuotes := escapable != ""
	values, each := x.selected(p)
	if p.Exp != nil && p.Exp.Op <= syntax.AssignUnsetOrNull {
		var useWord bool
		if values, useWord = x.fallback(p, values, escapable); useWord {
			x.fallbackWord(p.Exp.Word, escapable)
			return
		}
	} else {
		values = x.transform(p, values)
	}
	if x.split && !inQuotes && len(values) > 1 {
		each = x.joiner() == "" // otherwise the items are joined and split again
	}
	if !each {
		x.value(strings.Join(values, x.joiner()), inQuotes)
		return
	}
	for i, value := range values {
		switch {
		case i > 0 && x.split:
			x.finish()
		case i > 0:
			x.quoted(" ")
		}
		if inQuotes {
			x.quoted(value) // an unknown item may be several, even in quotes
		} else {
			x.value(value, false)
		}
	}
}

func (a *analyzer) joiner() string {
	if b := a.st.get("IFS"); b != nil && len(b.values) > 0 {
		if !effect.Known(b.values[0]) {
			return effect.GapWords
		}
		return b.values[0][:min(1, len(b.values[0]))]
	}
	return " "
}

// selected returns the values that p names, and whether each is a field of its own.
func (a *analyzer) selected(p *syntax.ParamExp) (values []string, each bool) {
	if p.Param == nil {
		return unknownValue, false
	}
	name, index := p.Param.Value, "0"
	if name == "@" || name == "*" {
		index = name
	}
	if w, ok := p.Index.(*syntax.Word); ok && (w.Lit() == "@" || w.Lit() == "*" || isDigits(w.Lit())) {
		index = w.Lit()
	} else if p.Index != nil {
		a.arithmetic(p.Index)
		index = ""
	}
	values = a.parameter(name)
	if index != "@" && index != "*" {
		values = element(values, index, 0)
	}
	switch {
	case p.Excl && index == "0" && p.Names == 0 && len(values) == 1 && syntax.ValidName(values[0]):
		values = element(a.parameter(values[0]), "0", 0)
	case p.Excl && p.Index != nil && (index == "@" || index == "*"):
		values = []string{effect.GapNumber}
	case p.Excl:
		a.evaluated(strings.Join(values, " "))
		a.unknown("it reads a variable by a computed name", a.source(p.Pos(), p.End()))
		values = unknownValue
	}
	return values, index == "@"
}

// fallback handles ${NAME:-word} and its kin. It reports whether word takes the value's place.
func (x *expansion) fallback(p *syntax.ParamExp, values []string, escapable string) (_ []string, useWord bool) {
	op, text := p.Exp.Op, strings.Join(values, "")
	colon := op == syntax.AlternateUnsetOrNull || op == syntax.DefaultUnsetOrNull || op == syntax.AssignUnsetOrNull
	missing := len(values) == 0 || colon && text == ""
	assigns := op == syntax.AssignUnset || op == syntax.AssignUnsetOrNull
	alternate := op == syntax.AlternateUnset || op == syntax.AlternateUnsetOrNull
	required := op == syntax.ErrorUnset || op == syntax.ErrorUnsetOrNull
	sure := !effect.Opaque(text)
	if sure && !assigns && !required && missing != alternate {
		return nil, true
	}
	// The word is followed even if it is not used, like any other dead code.
	word := expansion{analyzer: x.analyzer}
	word.fallbackWord(p.Exp.Word, escapable)
	switch {
	case required:
		x.notes.guarded = true
	case !sure:
		values = unknownValue
	case alternate:
		values = nil
	case missing:
		values = []string{string(word.text)}
	}
	if assigns && (missing || !sure) && p.Param != nil {
		x.assign(p.Param.Value, values...)
	}
	return values, false
}

func (x *expansion) fallbackWord(w *syntax.Word, escapable string) {
	x.started = x.started || escapable != ""
	if w == nil {
		return
	}
	for i, part := range w.Parts {
		lit, ok := part.(*syntax.Lit)
		switch {
		case !ok || escapable != "":
			x.parts(w.Parts[i:i+1], escapable)
		case strings.Contains(lit.Value, "<(") || strings.Contains(lit.Value, ">("):
			x.unreadable("it has a process substitution within ${…}", lit.Value)
		case strings.Contains(lit.Value, `\`):
			x.quoted(effect.GapWords)
		case i == 0:
			x.value(x.tilde(lit.Value, len(w.Parts) == 1), false)
		default:
			x.value(lit.Value, false)
		}
	}
}

// transform applies ${#NAME}, ${NAME:1:2}, ${NAME/a/b}, ${NAME%b} and the like.
func (a *analyzer) transform(p *syntax.ParamExp, values []string) []string {
	var change func(string) (string, bool)
	switch {
	case p.Length:
		return []string{effect.GapNumber}
	case p.Slice != nil:
		a.arithmetic(p.Slice.Offset)
		a.arithmetic(p.Slice.Length)
		if p.Index != nil || p.Param == nil || !syntax.ValidName(p.Param.Value) {
			return unknownValue
		}
		change = func(s string) (string, bool) { return substring(s, p.Slice) }
	case p.Repl != nil:
		_, glob := a.expandPattern(p.Repl.Orig)
		with := a.expandString(p.Repl.With)
		change = func(s string) (string, bool) { return replace(s, glob, with, p.Repl.All) }
	case p.Exp != nil:
		word, glob := a.expandPattern(p.Exp.Word)
		if p.Exp.Op == syntax.OtherParamOps && word == "P" {
			a.document(strings.Join(values, " "))
			a.unreadable("it expands a value as a prompt", a.source(p.Pos(), p.End()))
		}
		change = func(s string) (string, bool) { return trimOrFold(s, p.Exp.Op, glob) }
	default:
		return values
	}
	values = slices.Clone(values)
	for i, value := range values {
		changed, ok := "", false
		if effect.Known(value) && len(value) <= 1024 && a.spend(10, 0) {
			changed, ok = change(value)
		}
		if values[i] = changed; !ok {
			values[i] = effect.GapWords
		}
	}
	return values
}

func substring(s string, slice *syntax.Slice) (string, bool) {
	number := func(expr syntax.ArithmExpr, absent int) (int, bool) {
		w, ok := expr.(*syntax.Word)
		if !ok {
			return absent, expr == nil
		}
		n, err := strconv.Atoi(w.Lit())
		return n, err == nil && (n == 0 || w.Lit()[0] != '0')
	}
	from, ok1 := number(slice.Offset, 0)
	length, ok2 := number(slice.Length, len(s))
	if !ok1 || !ok2 || from < 0 || length < 0 || utf8.RuneCountInString(s) != len(s) {
		return "", false
	}
	s = s[min(from, len(s)):]
	return s[:min(length, len(s))], true
}

func globRegexp(glob string, mode pattern.Mode) *regexp.Regexp {
	if !effect.Known(glob) || len(glob) > 256 || strings.Contains(glob, "(") {
		return nil
	}
	expr, err := pattern.Regexp(glob, mode)
	if err != nil {
		return nil
	}
	re, _ := regexp.Compile(expr)
	return re
}

func replace(s, glob, with string, all bool) (string, bool) {
	re := globRegexp(glob, 0)
	if re == nil || glob == "" || glob[0] == '#' || glob[0] == '%' || strings.ContainsAny(with, "&\x00") || len(with) > 1024 {
		return "", false
	}
	if all {
		return re.ReplaceAllLiteralString(s, with), true
	}
	if at := re.FindStringIndex(s); at != nil {
		s = s[:at[0]] + with + s[at[1]:]
	}
	return s, true
}

func trimOrFold(s string, op syntax.ParExpOperator, glob string) (string, bool) {
	switch op {
	case syntax.UpperAll:
		return strings.ToUpper(s), glob == ""
	case syntax.LowerAll:
		return strings.ToLower(s), glob == ""
	case syntax.RemSmallPrefix, syntax.RemLargePrefix, syntax.RemSmallSuffix, syntax.RemLargeSuffix:
	default:
		return "", false
	}
	re := globRegexp(glob, pattern.EntireString)
	if re == nil {
		return "", false
	}
	for n := range len(s) + 1 {
		if op == syntax.RemLargePrefix || op == syntax.RemLargeSuffix {
			n = len(s) - n
		}
		cut, rest := s[:n], s[n:]
		if op == syntax.RemSmallSuffix || op == syntax.RemLargeSuffix {
			cut, rest = s[len(s)-n:], s[:len(s)-n]
		}
		if re.MatchString(cut) {
			return rest, true
		}
	}
	return s, true
}
