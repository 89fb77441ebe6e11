package shell

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/callgate/callgate/effect"
)

// arithmetic follows an expression for what it runs and assigns. Its value is not needed.
func (a *analyzer) arithmetic(expr syntax.ArithmExpr) {
	if expr == nil || !a.descend() {
		return
	}
	defer a.ascend()
	for { // a long sum leans left
		x, ok := expr.(*syntax.BinaryArithm)
		if !ok {
			break
		}
		a.arithmetic(x.Y)
		if op := x.Op.String(); strings.HasSuffix(op, "=") && !listed("== != <= >=", op) {
			defer a.assignNumber(x.X)
		}
		expr = x.X
	}
	switch x := expr.(type) {
	case *syntax.UnaryArithm:
		a.arithmetic(x.X)
		if x.Op == syntax.Inc || x.Op == syntax.Dec {
			a.assignNumber(x.X)
		}
	case *syntax.ParenArithm:
		a.arithmetic(x.X)
	case *syntax.Word:
		a.operand(a.expandString(x))
	}
}

func (a *analyzer) assignNumber(target syntax.ArithmExpr) {
	w, ok := target.(*syntax.Word)
	if !ok {
		return
	}
	if name := w.Lit(); name != "" {
		a.assignFirst(name, effect.GapNumber)
	} else if p, ok := w.Parts[0].(*syntax.ParamExp); ok && p.Param != nil && p.Index != nil {
		a.assign(p.Param.Value, effect.GapWords)
	} else {
		a.bind(binding{name: untracked})
	}
}

// operand follows text that bash evaluates as arithmetic. A subscript in it,
// or in a variable that it names, can run a command.
func (a *analyzer) operand(text string) {
	if text == effect.GapNumber || isDigits(text) || !a.descend() {
		return
	}
	defer a.ascend()
	a.evaluated(text)
	if !effect.Known(strings.ReplaceAll(text, effect.GapNumber, "")) {
		a.unknown("an unknown value is evaluated as arithmetic, which can run a command", "")
	}
	assigns := strings.Contains(text, "=") || strings.Contains(text, "++") || strings.Contains(text, "--")
	for name := range strings.FieldsFuncSeq(text, func(r rune) bool { return !isNameChar(r) }) {
		if b := a.st.get(name); b != nil {
			for _, value := range b.values {
				if value != name {
					a.operand(value)
				}
			}
		}
		if assigns && syntax.ValidName(name) {
			a.assignFirst(name, effect.GapNumber)
		}
	}
}

func isNameChar(r rune) bool {
	return r == '_' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
}

// evaluated follows the command substitutions in text that bash may expand once more.
func (a *analyzer) evaluated(text string) {
	if strings.Contains(text, "$(") || strings.Contains(text, "`") {
		a.document(text)
	}
}

// test follows [[ … ]].
func (a *analyzer) test(expr syntax.TestExpr) {
	if !a.descend() {
		return
	}
	defer a.ascend()
	switch x := expr.(type) {
	case *syntax.Word:
		a.expandString(x)
	case *syntax.ParenTest:
		a.test(x.X)
	case *syntax.UnaryTest:
		if w, ok := x.X.(*syntax.Word); ok && (x.Op == syntax.TsVarSet || x.Op == syntax.TsRefVar) {
			a.variableName(a.expandString(w))
			return
		}
		a.notes.testing = x.Op == syntax.TsEmpStr || x.Op == syntax.TsNempStr
		a.test(x.X)
		a.notes.testing = false
	case *syntax.BinaryTest:
		for _, side := range [...]syntax.TestExpr{x.X, x.Y} {
			if w, ok := side.(*syntax.Word); ok && listed("-eq -ne -lt -le -gt -ge", x.Op.String()) {
				a.operand(a.expandString(w))
			} else {
				a.test(side)
			}
		}
	}
}

// variableName follows text that is looked up as a variable.
func (a *analyzer) variableName(text string) {
	if !syntax.ValidName(text) {
		a.operand(text)
	}
}
