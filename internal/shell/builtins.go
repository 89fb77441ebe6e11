package shell

import (
	"path"
	"slices"
	"strconv"
	"strings"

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
