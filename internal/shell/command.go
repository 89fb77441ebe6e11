package shell

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/callgate/callgate/effect"
	"github.com/callgate/callgate/internal/paths"
)

// A call is a program being followed.
type call struct {
	*analyzer
	invocation
	// dir is where the program works, which an option may have changed.
	dir string
	// printed is set once its output is accounted for.
	printed bool
	// result, if set, replaces the outcome "either way, in the present state".
	result *outcome
}

// written is how a command appears in the line.
type written struct {
	text, statement, after string
	assigns                []string
	// first is the index of the statement's first effect.
	first int
}

func (a *analyzer) describe(s *syntax.Stmt, first int) written {
	w := written{text: a.source(s.Cmd.Pos(), s.Cmd.End()), after: a.after, first: first}
	w.statement = w.text
	if n := len(s.Redirs); n > 0 {
		from, to := s.Cmd.Pos(), s.Cmd.End()
		if from.After(s.Redirs[0].Pos()) {
			from = s.Redirs[0].Pos()
		}
		if end := s.Redirs[n-1].Word.End(); end.After(to) {
			to = end
		}
		w.statement = a.source(from, to)
	}
	return w
}

// simple follows a command with its assignments.
func (a *analyzer) simple(s *syntax.Stmt, x *syntax.CallExpr, first int) outcome {
	w := a.describe(s, first)
	a.notes = wordNotes{testing: testsForEmpty(x.Args)}
	args := a.expandFields(x.Args)
	a.notes.testing = false
	if len(args) == 0 {
		for _, assign := range x.Assigns {
			a.assignment(assign)
		}
		return both(only(a.st))
	}
	if a.notes.patterned {
		a.unreadable("the program is chosen by a pattern", w.text)
	}
	before := make([]*state, len(x.Assigns)) // what expanding a value sets does last
	for i, assign := range x.Assigns {
		name, value := assign.Name.Value, a.expandString(assign.Value)
		if assign.Append {
			value = effect.GapWords
		}
		before[i], w.assigns = a.st, append(w.assigns, name+"="+value)
		a.export(name, value, !inert(name, value))
	}
	out, defined := a.callDefined(args)
	if !defined {
		out = a.run(args, w)
	}
	// Shell code that the command runs may make an assignment last, and sh does so itself.
	mayLast := defined || len(x.Assigns) > 0 && listed(specialBuiltins, args[0])
	for i, assign := range slices.Backward(x.Assigns) {
		kept := out
		if out = out.each(func(st *state) *state { return st.restore(assign.Name.Value, before[i]) }); mayLast {
			out = out.union(kept)
		}
	}
	return out
}

const specialBuiltins = ": . break continue eval exec return set shift source times trap unset"

func testsForEmpty(words []*syntax.Word) bool {
	if len(words) < 3 || len(words) > 4 || len(words[0].Parts) != 1 {
		return false
	}
	name, _ := words[0].Parts[0].(*syntax.Lit)
	return name != nil && (name.Value == "[" || name.Value == "test") && listed("-n -z", words[1].Lit())
}

// run follows a program or builtin.
func (a *analyzer) run(args []string, w written) outcome {
	if !a.descend() {
		return outcome{}
	}
	defer a.ascend()
	c := &call{analyzer: a, dir: a.st.dir}
	c.parse(args)
	cmd := &c.cmd
	if w.text != "" {
		a.seq++
	}
	cmd.Text, cmd.Statement, cmd.After, cmd.Assigns = w.text, w.statement, w.after, w.assigns
	cmd.Parent, cmd.Seq, cmd.Pipeline, cmd.Risky = a.parent, a.seq, a.pipeline, a.riskyVariables()
	if w.text != "" {
		for i := w.first; i < len(a.effects); i++ {
			if e := &a.effects[i]; e.Kind == effect.Env && e.Command == a.parent {
				e.Command = cmd
			}
		}
	}
	if !effect.Known(cmd.Name) {
		cmd.Name = effect.GapWord
	}
	a.emit(effect.Effect{Kind: effect.Run, Text: w.text, Command: cmd})

	outer := a.parent
	a.parent = cmd
	c.follow()
	a.parent = outer
	switch {
	case c.printed || c.is(silent):
	case c.is(counts) && cmd.Class == harmless && len(c.operands) == 0:
		a.print(effect.GapNumber + "\n")
	case c.is(subset) && len(c.operands) <= c.patterns():
		c.printSubset()
	default:
		a.print(effect.GapWords)
	}
	if c.result != nil {
		return *c.result
	}
	return both(only(a.st))
}

func (c *call) is(t trait) bool { return c.prog != nil && !c.stray && c.prog.traits&t != 0 }

// patterns returns how many operands come before the files.
func (c *call) patterns() int {
	if len(c.prog.roles) > 1 && c.marks&first == 0 {
		return 1
	}
	return 0
}

func (c *call) follow() {
	if strings.Contains(c.cmd.Args[0], "/") {
		c.runWritten(c.cmd.Args[0], "")
	}
	if c.prog == nil {
		c.stranger()
		return
	}
	if c.otherwise != nil {
		c.guessCommand(c.otherwise)
	}
	for _, g := range c.given {
		if g.role == enter {
			c.use(enter, g.value)
		}
	}
	for _, g := range c.given {
		if g.role != enter && g.value != "" && (g.role != code || c.prog.row.special == nil) {
			c.use(g.role, g.value)
		}
	}
	if c.prog.traits&repo != 0 && c.cmd.Class != changes {
		c.cmd.Repo = c.dir
		c.path(effect.List, ".")
	}
	if c.prog.traits&repo != 0 {
		c.gitSettings()
	}
	for _, f := range c.cmd.Flags {
		if c.unsure && f.Value != "" && c.prog.option(f.Name) == nil {
			c.use(names, f.Value)
		}
	}
	switch {
	case c.stray:
		c.useAll(names, c.operands)
		if listed("pnpm yarn bun", c.cmd.Name) && len(c.cmd.Operands) > 0 { // these run a program that is no subcommand
			c.guessCommand(slices.Concat(c.cmd.Operands[:1], c.rest))
		}
	case c.prog.row.special != nil:
		c.prog.row.special(c)
	default:
		c.useOperands()
	}
}

// stranger follows a program that no table knows. It may be a wrapper, and may use any file that it is given.
func (c *call) stranger() {
	c.useAll(mention, c.operands)
	for _, f := range c.cmd.Flags {
		c.use(mention, f.Value)
	}
	if c.guess && c.cmd.Text == "" {
		return
	}
	start := slices.IndexFunc(c.rest, func(word string) bool { return !strings.HasPrefix(word, "-") })
	starts := []int{start}
	if start > 0 { // the option before it may have a value
		starts = append(starts, start+1)
	}
	if dashes := slices.Index(c.rest, "--"); dashes >= 0 && !slices.Contains(starts, dashes+1) {
		starts = append(starts, dashes+1)
	}
	for _, i := range starts {
		if i >= 0 && i < len(c.rest) {
			c.guessCommand(c.rest[i:])
		}
	}
}

// guessCommand follows words that may be a command, or a command line in one word.
func (c *call) guessCommand(words []string) {
	c.guessing(func() {
		if name, _, spaced := strings.Cut(words[0], " "); !spaced {
			c.run(words, written{})
		} else if lookup(path.Base(name)) != nil {
			c.code(words[0], only(c.st))
		}
	})
}

// useOperands applies the roles of the row.
func (c *call) useOperands() {
	skip := 0
	if c.marks&first != 0 {
		skip = 1
	}
	for i, operand := range c.operands {
		switch r := c.prog.role(i + skip); r {
		case payload:
			c.payload(c.operands[i:])
			return
		case remote:
			c.guessing(func() {
				c.elsewhere = true
				c.payload(c.operands[i:])
			})
			return
		case "":
			c.use(names, operand)
		default:
			c.use(r, operand)
		}
	}
	if last := len(c.prog.roles) - 1; c.prog.dot && len(c.operands)+skip <= last {
		c.use(c.prog.roles[last], ".")
	}
}

func (c *call) useAll(r role, words []string) {
	for _, word := range words {
		c.use(r, word)
	}
}

// use records what the program does with one word.
func (c *call) use(r role, word string) {
	if r == read && c.marks&alters != 0 {
		r = edit
	}
	switch r {
	case list:
		c.path(effect.List, word)
	case read:
		c.path(effect.Read, word)
	case search:
		c.pathTree(effect.Read, word, c.wholeTree())
	case edit:
		c.path(effect.Read, word)
		c.path(effect.Write, word)
	case write:
		c.path(effect.Write, word)
	case remove:
		c.path(effect.Remove, word)
	case enter:
		c.path(effect.Enter, word)
		c.dir = locate(c.dir, word)
	case tracks, reverts:
		c.repositoryFile(r, word)
	case names, makes, mention:
		c.mayUse(r, word)
	case data:
		c.dataFile(word)
	case url:
		c.fetch(word)
	case code:
		c.shellCode(word)
	case inline:
		c.inlineCode(word)
	case script:
		c.mayUse(names, word)
		c.runWritten(word, c.cmd.Name)
		c.stemThrough(word)
	case text, payload, remote:
	}
}

func (c *call) wholeTree() *effect.Tree {
	if c.marks&follow != 0 {
		return &effect.Tree{Links: effect.FollowLinks}
	}
	return &effect.Tree{}
}

func (c *call) path(kind effect.Kind, word string) {
	var below *effect.Tree
	if c.marks&tree != 0 && kind != effect.Enter && (kind != effect.List || c.marks&follow != 0) {
		below = c.wholeTree()
	}
	c.pathTree(kind, word, below)
}

func (c *call) pathTree(kind effect.Kind, word string, below *effect.Tree) {
	if word != "-" || c.cmd.Class == edits || kind == effect.Remove || kind == effect.Write && c.prog.row.class == harmless {
		link := kind == effect.Remove || kind != effect.Read && c.is(keepLink)
		c.touch(effect.Effect{Kind: kind, Text: c.cmd.Text, Tree: below, Link: link}, c.dir, word)
	}
}

// mayUse records a word that may be a path: ".env", "--file=.env" or "@.env".
func (c *call) mayUse(r role, word string) {
	if _, value, ok := strings.Cut(word, "="); ok {
		word = value
	}
	word = strings.TrimPrefix(word, "@")
	if word == "" || len(word) > 1024 || effect.Opaque(word) && !isFound(word) || strings.ContainsAny(word, "\n") || strings.Contains(word, "://") {
		return
	}
	kind := effect.Read
	switch r {
	case mention:
		kind = effect.Mention
	case makes:
		kind = effect.Write
	}
	c.touch(effect.Effect{Kind: kind, Perhaps: true, Implied: true, Text: c.cmd.Text}, c.dir, paths.ExpandHome(word, c.env.Home))
}

// payload follows the command that a wrapper runs.
func (c *call) payload(words []string) {
	c.apart(func() {
		c.st = c.st.in(c.dir)
		var set []string
		for ; c.is(assigns) && len(words) > 0 && strings.Contains(words[0], "="); words = words[1:] {
			name, value, _ := strings.Cut(words[0], "=")
			set = append(set, words[0])
			c.export(name, value, !inert(name, value))
		}
		switch {
		case len(words) == 0:
		case c.elsewhere && len(words) == 1:
			c.code(words[0], only(c.st))
		default:
			c.run(words, written{assigns: set})
			c.printed = true
		}
	})
	if c.unsure && len(words) > 1 { // the first word may be an unknown option's value
		c.guessCommand(words[1:])
	}
}

// shellCode follows code that the program hands to a new shell.
func (c *call) shellCode(text string, args ...string) {
	c.cmd.Stem = 0
	c.process(func() outcome {
		c.posix, c.dash = c.cmd.Name != "bash", false
		c.st = c.st.in(c.dir).keep(func(b binding) bool {
			return b.exported && b.name != "IFS" || b.risky || b.name == untracked
		})
		if len(args) > 0 {
			c.bind(binding{name: scriptName, values: []string{loosen(args[0])}})
			switch {
			case len(args) == 1 && mayBeSeveral(args[0]): // the others are the arguments
			case strings.Contains(args[0], effect.GapWords):
				args = unknownValue
			default:
				args = args[1:]
			}
		}
		c.setArguments(args)
		return c.code(text, only(c.st))
	})
}

// stemThrough makes the words up to this one name the operation.
func (c *call) stemThrough(word string) {
	if word != "-" {
		c.cmd.Stem = slices.Index(c.cmd.Args, word) + 1
	}
}
