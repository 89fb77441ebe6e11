package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/callgate/callgate/effect"
)

// This file follows the builtins that set variables.

// declaration follows export, declare and their kin, whose assignments are parsed.
func (a *analyzer) declaration(s *syntax.Stmt, x *syntax.DeclClause, first int) outcome {
	w := a.describe(s, first)
	args := []string{x.Variant.Value}
	var arrays []*syntax.Assign
	var values [][]string // expanded before a local variable hides another
	for _, arg := range x.Args {
		switch {
		case arg.Name == nil:
			args = append(args, a.expandFields([]*syntax.Word{arg.Value})...)
		case arg.Naked && arg.Index == nil:
			args = append(args, arg.Name.Value)
		case arg.Array != nil || arg.Index != nil || arg.Append:
			args, arrays, values = append(args, arg.Name.Value), append(arrays, arg), append(values, a.rightSide(arg))
		case arg.Value == nil:
			args = append(args, arg.Name.Value+"=")
		default:
			words := a.braces(arg.Value)
			for _, parts := range words {
				value := &syntax.Word{Parts: parts}
				if len(words) == 1 {
					args = append(args, arg.Name.Value+"="+a.expandValue(value))
				} else { // with braces it is an ordinary word
					value.Parts = slices.Concat([]syntax.WordPart{&syntax.Lit{Value: arg.Name.Value + "="}}, parts)
					args = append(args, a.expandFields([]*syntax.Word{value})...)
				}
			}
		}
	}
	for _, prefix := range x.Assigns {
		a.assignment(prefix)
	}
	out := a.run(args, w)
	for _, prefix := range x.Assigns { // whether it lasts depends on the builtin and the shell
		a.st = out.all().add(a.st).joined()
		a.assign(prefix.Name.Value, unknownValue...)
		out = both(only(a.st))
	}
	for i, arg := range arrays {
		if a.store(arg, values[i]); slices.Contains(args, "-A") || arg.Append || slices.Contains(args, "-g") && a.unshadow(arg.Name.Value) {
			a.assign(arg.Name.Value, unknownValue...)
		}
		out = both(only(a.st))
	}
	return out
}

func (c *call) declare() {
	name := c.cmd.Name
	if len(c.operands) == 0 {
		c.cmd.Class = c.cmd.Class.And(observes) // lists every variable
	}
	if c.has("-f", "-F", "-p") {
		return
	}
	exports := name == "export" || c.has("-x")
	for _, operand := range c.operands {
		variable, value, valued := strings.Cut(operand, "=")
		if c.calls > 0 && name != "export" && name != "readonly" && !c.has("-g") {
			c.localize(variable, valued || exports)
		}
		if strings.HasPrefix(value, "(") || c.has("-i", "-n") {
			c.evaluated(value)
			value = effect.GapWords
		}
		if c.has("-g") && c.unshadow(variable) {
			value = effect.GapWords
		}
		switch {
		case exports && syntax.ValidName(variable):
			unset := false
			if !valued {
				first := element(c.parameter(variable), "0", 0)
				value, unset = strings.Join(first, ""), len(first) == 0
			}
			if !inert(variable, value) {
				c.cmd.Class = changes
			}
			if c.export(variable, value, c.steers(variable, value)); unset {
				c.bind(binding{name: variable, exported: true})
			}
		case valued || !syntax.ValidName(variable):
			c.assignFirst(variable, value)
		}
		if b := c.st.get(variable); b != nil && name == "export" && c.has("-n") {
			c.bind(binding{name: variable, values: b.values, risky: b.risky}) // the shell itself still goes by PATH
		}
	}
	// References, attributes and constants alter what later assignments do.
	if c.unsure || name != "export" && c.has("-i", "-l", "-u", "-n", "-c") {
		c.bind(binding{name: untracked})
	} else if name == "readonly" || c.has("-r") {
		for _, operand := range c.operands {
			variable, _, _ := strings.Cut(operand, "=")
			c.bind(binding{name: constantPrefix + variable})
		}
	}
}

func (c *call) unset() {
	for _, name := range c.operands {
		isFunction := c.st.get(functionPrefix+name) != nil && !c.has("-v")
		switch {
		case isFunction && c.has("-f"):
			c.st = c.st.restore(functionPrefix+name, &state{})
		case isFunction:
			c.bind(binding{name: functionPrefix + name, values: unknownValue})
		case name == "IFS":
			c.st = c.st.restore(name, &state{})
		case c.has("-f"):
		case c.calls > 0 && c.st.get(c.frame()+name) == nil: // it may uncover a caller's value
			c.unshadow(name)
			c.assign(name, unknownValue...)
		default:
			c.assign(name)
		}
	}
}

func (c *call) readLine() {
	targets := slices.Concat(c.operands, c.values("-a"))
	if len(targets) == 0 {
		targets = []string{"REPLY"}
	}
	before := c.st
	for _, name := range targets {
		c.assign(name, effect.GapWords)
	}
	ended := c.st
	line := strings.TrimSuffix(c.stdin.text, "\n")
	plain := line != "" && effect.Known(line) && !strings.ContainsAny(line, " \t\n\\") && !c.has("-d") && c.st.get("IFS") == nil
	if len(c.operands) == 1 && !c.has("-a", "-u", "-n", "-N") && (isFound(line) || line == effect.GapNumber || plain) {
		c.st = before
		c.assignFirst(targets[0], line)
	}
	c.result = &outcome{only(c.st), only(ended)}
}

func (c *call) readLines() {
	value := effect.GapWords
	if line := strings.TrimSuffix(c.stdin.text, "\n"); isFound(line) && c.has("-t") && !c.has("-u") {
		value = line
	}
	c.assign(append(c.operands, "MAPFILE")[0], value)
	for _, callback := range c.values("-C") {
		c.shellCode(callback)
	}
}

func (c *call) getopts() {
	if len(c.operands) > 1 {
		c.assign(c.operands[1], effect.GapWords)
		c.assign("OPTARG", effect.GapWords)
	}
}

func (c *call) let() {
	for _, expr := range c.operands {
		c.operand(expr)
	}
}
