// Package shell turns a Bash command line into its effects without running it.
//
// It follows the line as the shell would, with a set of possible states in
// place of one (flow.go, state.go), and expands words against the real folder
// (words.go). What each program does with its arguments is data: see table.go.
package shell

import (
	"strings"

	"github.com/callgate/callgate/effect"
	"github.com/callgate/callgate/internal/paths"
)

// The limits of the analysis. docs/shell.md states them for users.
const (
	maxLength = 1 << 20 // bytes in a line, or in any value
	maxDepth  = 100     // constructs and wrappers within one another
	maxSteps  = 200_000 // commands followed, words produced and effects recorded
	maxBytes  = 32 << 20
)

// Env is where a line would run.
type Env struct {
	Dir, Home string
	// Exported holds the names of the environment's variables. An assignment
	// to one of them reaches every later program.
	Exported map[string]bool
}

type analyzer struct {
	env     *Env
	effects []effect.Effect
	scope
	st *state // the state in which the present command runs

	steps, bytes, depth int
	over                bool // a limit was passed
	seq, pipelines      int
	after               string   // the operator before the next command
	jumps               []*state // states in which break, continue or return ran
	calls               int      // functions that are running
	functions           []*function
	traps               []deferred
	exits               states
	disk
	notes wordNotes
}

// scope is what a nested construct changes and then puts back.
type scope struct {
	src      string
	stdin    input
	out      *sink
	parent   *effect.Command
	pipeline int
	// branches counts the conditions and loops around the present command.
	branches int
	// guess is set while following what a program only might run.
	guess bool
	// posix is set within sh, which may not be bash, and dash while it is read as though it is not.
	posix, dash bool
	// elsewhere is set for what runs on another machine, with other files.
	elsewhere bool
}

// Analyze returns the effects of a command line.
func Analyze(line string, env *Env) []effect.Effect {
	a := &analyzer{env: env, effects: make([]effect.Effect, 0, 2), st: &state{dir: env.Dir}}
	if len(line) > maxLength {
		a.limit("the command is longer than 1 MiB")
		return a.effects
	}
	if !effect.Known(line) {
		a.unreadable("it holds a NUL byte", "")
		line = strings.ReplaceAll(line, "\x00", "")
	}
	a.process(func() outcome { return a.script(line, only(a.st)) })
	a.uncalledFunctions()
	a.settle()
	return a.effects
}

func (a *analyzer) emit(e effect.Effect) {
	if !a.spend(1, len(e.Target)) {
		return
	}
	if a.guess {
		// A guess on top of an unknown would not be a fair question.
		if e.Kind < effect.Run || effect.Opaque(e.Target) || e.Kind == effect.Run && effect.Opaque(e.Command.Name) {
			return
		}
		e.Perhaps, e.Implied = true, true
	}
	if e.Command == nil {
		e.Command = a.parent
	}
	if !a.elsewhere || e.Kind == effect.Run {
		a.effects = append(a.effects, e)
	}
}

// unknown records something that no rule can be sure to cover.
func (a *analyzer) unknown(why, text string) {
	a.emit(effect.Effect{Kind: effect.Unknown, Target: why, Text: text})
}

// unreadable records shell code that could be anything.
func (a *analyzer) unreadable(why, text string) {
	a.emit(effect.Effect{Kind: effect.Code, Target: why, Text: text})
}

func (a *analyzer) limit(why string) {
	if !a.over {
		a.over = true
		a.effects = append(a.effects, effect.Effect{Kind: effect.Limit, Target: why})
	}
}

// spend reports whether the analysis may go on after this much more work.
func (a *analyzer) spend(steps, bytes int) bool {
	a.steps += steps
	a.bytes += bytes
	if a.steps > maxSteps || a.bytes > maxBytes {
		a.limit("the command expands to more than 200,000 steps or 32 MiB")
	}
	return !a.over
}

// descend must be paired with ascend if it reports true.
func (a *analyzer) descend() bool {
	if a.depth >= maxDepth {
		a.limit(tooDeep)
	}
	if !a.spend(1, 0) {
		return false
	}
	a.depth++
	return true
}

func (a *analyzer) ascend() { a.depth-- }

const tooDeep = "the command is nested more than 100 deep"

// apart runs f as in another process: its changes to the state and scope are dropped.
func (a *analyzer) apart(f func()) {
	scope, st, jumps := a.scope, a.st, len(a.jumps)
	f()
	a.scope, a.st, a.jumps = scope, st, a.jumps[:jumps]
}

// guessing runs f for what only might happen.
func (a *analyzer) guessing(f func()) {
	a.apart(func() {
		a.guess, a.out = true, nil
		f()
	})
}

func (a *analyzer) glob(g *paths.Globber, pattern string) []string {
	g.Added, g.Locate = a.added, a.locate
	found, err := g.Glob(a.st.dir, pattern)
	if err != nil {
		a.limit(err.Error())
	}
	return found
}
