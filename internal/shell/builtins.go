package shell

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/callgate/callgate/effect"
	"github.com/callgate/callgate/internal/paths"
)

var builtinRows = []row{
	{"true,false,:,wait,times", harmless, "", "text* @raw @silent", nil},
	{"test,[", harmless, "", "text* @raw @silent", (*call).testCommand},
	{"echo", harmless, "", "text* @raw", (*call).echo},
	{"printf", harmless, "-v=", "text* @ordered", (*call).printf},
	{"pwd", harmless, "[LP]", "", (*call).pwd},
	{"cd,pushd", harmless, "[LPe]", "text @silent", (*call).changeDir},
	{"popd", harmless, "", "@silent", (*call).popDir},
	{"dirs,jobs", harmless, "[lprsv]", "text*", nil},
	{"type", harmless, "[afptP]", "text*", nil},
	{"help", harmless, "[dms]", "text*", nil},
	{"history", observes, "", "text", nil},
	{"exit,logout", harmless, "", "text @silent", (*call).exit},
	{"break,continue,return", harmless, "", "text @silent", (*call).jump},
	{"export", harmless, "[nf] -p:observes", "text* @silent", (*call).declare},
	{"declare,typeset,local,readonly", harmless, "[aAgrxfF] -p:observes [ilunc]:changes", "text* @silent", (*call).declare},
	{"unset", harmless, "[fv]", "text* @silent", (*call).unset},
	{"read", harmless, "[ers] -a= -d= -i= -n= -N= -p= -t= -u=", "text* @silent", (*call).readLine},
	{"mapfile,readarray", harmless, "-t -d= -n= -O= -s= -u= -c= -C=code:changes", "text @silent", (*call).readLines},
	{"getopts", harmless, "", "text* @raw @silent", (*call).getopts},
	{"let", harmless, "", "text* @raw @silent", (*call).let},
	{"set", harmless, "", "text* @raw @silent", (*call).set},
	{"shift", harmless, "", "text @silent", (*call).shift},
	{"shopt", harmless, "[supq] -o:changes", "text* @silent", (*call).shopt},
	{"umask,ulimit", changes, "", "text* @raw", nil},
	{"alias", changes, "-p", "text* @silent", (*call).defineAlias},
	{"unalias,disown,fg,bg,kill", changes, "", "text* @raw", nil},
	{"hash", harmless, "[rltd] -p=:changes", "text* @silent", (*call).hash},
	{"enable,fc,bind,complete,compgen", changes, "-C=code -W=code -x=code -e=code -f=names", "text*", nil},
	{"eval", harmless, "", "code* @raw @wraps", (*call).eval},
	{"trap", harmless, "[lp]", "code text* @ordered @wraps @silent", (*call).trap},
	{"source,.", changes, "", "script text*", (*call).sourceFile},
	{"command", harmless, "[pvV]", "payload @wraps", (*call).inShell},
	{"builtin,noglob", harmless, "", "payload @wraps", (*call).inShell},
	{"exec", harmless, "[cl] -a=:changes", "payload @wraps", (*call).exec},
}

func (c *call) testCommand() {
	for i, word := range c.operands {
		if i > 0 && (c.operands[i-1] == "-v" || c.operands[i-1] == "-R") {
			c.variableName(word)
		} else if strings.Contains(word, "[") {
			c.evaluated(word)
		}
	}
}

func (c *call) changeDir() {
	before := c.st
	to := strings.Join(c.parameter("HOME"), " ")
	if len(c.operands) > 0 {
		to = c.operands[0]
	}
	if to == "-" || before.get("CDPATH") != nil { // it prints where it goes
		c.print(effect.GapWords)
	}
	if to == "-" {
		to = strings.Join(c.parameter("OLDPWD"), " ")
	}
	pushes := c.cmd.Name == "pushd"
	rotates := pushes && (len(c.operands) == 0 || strings.HasPrefix(to, "+"))
	if c.unsure || rotates || before.get("CDPATH") != nil || isFound(to) {
		to = effect.GapWord
	}
	c.path(effect.Enter, to)
	dir := locate(c.dir, to)
	sure := c.cmd.Class == harmless && !c.removes && effect.Known(dir) && paths.IsDir(dir)
	if effect.Known(dir) {
		// bash tries the path with ".." taken out, and then the path as it stands.
		if clean := path.Clean(dir); c.has("-P") || clean != dir && !paths.IsDir(clean) && paths.IsDir(dir) {
			dir = paths.Real(dir)
		} else {
			dir = clean
		}
	}
	c.moveTo(dir)
	if pushes {
		c.bind(binding{name: dirStack, values: slices.Concat([]string{before.dir}, c.stack())})
		c.print(effect.GapWords)
	}
	c.result = &outcome{ok: only(c.st)}
	if !sure {
		c.result.fail = only(before)
	}
}

func (c *call) moveTo(dir string) {
	c.bind(binding{name: "OLDPWD", values: []string{c.st.dir}})
	c.st = c.st.restore("PWD", &state{}).in(dir)
}

func (c *call) stack() []string {
	if b := c.st.get(dirStack); b != nil {
		return b.values
	}
	return nil
}

func (c *call) popDir() {
	switch stack := c.stack(); {
	case len(stack) == 0:
	case len(c.rest) > 0 || !effect.Known(stack[0]):
		c.moveTo(effect.GapWord)
	default:
		c.moveTo(stack[0])
		c.bind(binding{name: dirStack, values: stack[1:]})
	}
	c.print(effect.GapWords)
}

func (c *call) exit() { c.result, c.exits = &outcome{}, c.exits.add(c.st) }

// jump leaves the state for the loop or function to pick up. Outside one it does nothing.
func (c *call) jump() { c.jumps = append(c.jumps, c.st) }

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
		if c.has("-g") && c.unshadow(variable) {
			value = effect.GapWords
		}
		if strings.HasPrefix(value, "(") || c.has("-i", "-n") {
			c.evaluated(value)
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
			c.bind(binding{name: variable, values: b.values})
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
	if len(c.operands) == 1 && !c.has("-u", "-n", "-N") && (isFound(line) || line == effect.GapNumber || plain) {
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

func (c *call) set() {
	const quiet = "errexit nounset pipefail xtrace verbose noclobber errtrace functrace"
	if len(c.operands) == 0 {
		c.cmd.Class = observes // lists every variable
	}
	for words := c.operands; len(words) > 0; words = words[1:] {
		word := words[0]
		if word == "--" || word == "-" {
			c.setArguments(words[1:])
			return
		}
		if word == "" || word[0] != '-' && word[0] != '+' {
			c.setArguments(words)
			if !effect.Known(word) {
				c.cmd.Class = changes
			}
			return
		}
		letters, named := strings.CutSuffix(word[1:], "o")
		if named && len(words) > 1 {
			if words = words[1:]; words[0] == "noglob" {
				letters += "f"
			} else if !listed(quiet, words[0]) {
				c.cmd.Class = changes
			}
		}
		if strings.Contains(letters, "f") {
			c.shellOption("noglob", word[0] == '-', word[0] == '+')
		}
		if strings.Trim(letters, "euxvCET") != "" {
			c.cmd.Class = changes
		}
	}
}

func (c *call) shift() {
	args := c.parameter(positional)
	n, err := strconv.Atoi(append(c.operands, "1")[0])
	switch {
	case err != nil || n < 0 || slices.ContainsFunc(args[:min(n, len(args))], mayBeSeveral):
		c.setArguments(unknownValue)
	case n <= len(args):
		c.setArguments(args[n:])
	}
}

func (c *call) shopt() {
	for _, name := range c.operands {
		c.shellOption(name, c.has("-s"), c.has("-u"))
	}
}

func (c *call) shellOption(name string, on, off bool) {
	if !listed("dotglob globstar nocaseglob nullglob extglob failglob nocasematch lastpipe inherit_errexit", name) {
		c.cmd.Class = changes
	}
	if on {
		c.bind(binding{name: optionPrefix + name})
	} else if off {
		c.st = c.st.restore(optionPrefix+name, &state{})
	}
}

func (c *call) defineAlias() {
	for _, operand := range c.operands {
		if name, value, ok := strings.Cut(operand, "="); ok {
			c.bind(binding{name: aliasPrefix + name, values: []string{value}})
			c.guessing(func() { c.code(value, only(c.st)) })
		}
	}
}

func (c *call) hash() {
	if program, ok := c.value("-p"); ok {
		for _, name := range c.operands {
			c.bind(binding{name: aliasPrefix + name, values: []string{quoteGaps(program)}})
		}
	}
}

func (c *call) eval() {
	words := c.operands
	if len(words) > 0 && words[0] == "--" {
		words = words[1:]
	}
	out := c.code(strings.Join(words, " "), only(c.st))
	c.result, c.printed = &out, true
}

// trap follows the handler at once, and again when the line ends, with the values of that time.
func (c *call) trap() {
	if len(c.operands) < 2 || c.operands[0] == "-" {
		return
	}
	handler := c.operands[0]
	c.guessing(func() { c.code(handler, only(c.st)) })
	c.traps = append(c.traps, deferred{handler, &c.cmd})
	if slices.ContainsFunc(c.operands[1:], func(signal string) bool { return listed("DEBUG RETURN", strings.ToUpper(signal)) }) {
		c.bind(binding{name: untracked}) // the handler runs between the other commands
		c.st = c.st.in(effect.GapWord)
	}
}

func (c *call) sourceFile() {
	if len(c.operands) == 0 {
		return
	}
	file := c.operands[0]
	c.stemThrough(file)
	if text, ok := c.contents(c.dir, file); ok {
		before := c.st
		if len(c.operands) > 1 {
			c.setArguments(c.operands[1:])
		}
		out := c.code(text, only(c.st))
		if len(c.operands) > 1 { // the old arguments come back, unless the file set others
			out = out.union(out.each(func(st *state) *state { return st.restore(positional, before) }))
		}
		c.result = &out
		return
	}
	c.path(effect.Read, file)
	c.runWritten(file, "sh")
	c.runsScript(c.operands)
}

// inShell follows a prefix that leaves its command in the present shell.
func (c *call) inShell() {
	if c.has("-v") {
		c.which()
	} else if len(c.operands) > 0 && !c.has("-V") {
		out := c.run(c.operands, written{})
		c.result, c.printed = &out, true
	}
}

func (c *call) exec() {
	if len(c.operands) == 0 {
		// The redirections last: later commands may read or print anything.
		c.inputMoves++
		c.printed = true
		c.print(effect.GapWords)
		return
	}
	c.payload(c.operands)
}
