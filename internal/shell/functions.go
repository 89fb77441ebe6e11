package shell

import (
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/callgate/callgate/effect"
)

// A function is a shell function that the line defines.
type function struct {
	body            *syntax.Stmt
	scope           scope
	st              *state
	called, running bool
}

func (a *analyzer) define(x *syntax.FuncDecl) {
	if x.Name == nil {
		return
	}
	fn := &function{body: x.Body, scope: a.scope, st: a.st}
	a.functions = append(a.functions, fn)
	a.bind(binding{name: functionPrefix + x.Name.Value, fn: fn})
}

// callDefined follows a call of a function or alias, if args names one.
func (a *analyzer) callDefined(args []string) (out outcome, defined bool) {
	if len(a.st.vars) == 0 {
		return out, false
	}
	st := a.st
	if b := st.get(aliasPrefix + args[0]); b != nil {
		// Only some shells expand aliases, so the name is followed as well.
		words := []string{b.values[0]}
		for _, arg := range args[1:] {
			words = append(words, quoteGaps(arg))
		}
		a.apart(func() { a.code(strings.Join(words, " "), only(st.restore(b.name, &state{}))) })
	}
	b := st.get(functionPrefix + args[0])
	switch {
	case b == nil:
		return out, false
	case b.fn == nil:
		a.unreadable("which function it calls cannot be known", args[0])
		return out, false
	case b.fn.running:
		a.unreadable("the function calls itself", args[0])
		return both(only(st)), true
	}
	return a.callFunction(b.fn, args[1:]), true
}

func (a *analyzer) callFunction(fn *function, args []string) outcome {
	caller, src, jumps := a.st, a.src, len(a.jumps)
	a.setArguments(args)
	a.src = fn.scope.src
	a.calls++
	fn.called, fn.running = true, true
	out := a.stmt(fn.body, only(a.st))
	out = out.union(both(states{}.add(a.jumps[jumps:]...)))
	out = out.each(func(st *state) *state { return a.dropLocals(st, caller) })
	fn.running = false
	a.calls--
	a.src, a.jumps = src, a.jumps[:jumps]
	return out
}

// frame begins the names of the bindings that mark the running function's local variables.
func (a *analyzer) frame() string { return localPrefix + strconv.Itoa(a.calls) + " " }

// localize makes a variable local to the running function. A new one starts without a value,
// but if the caller goes on to give it one, only the other items of an array need to go.
func (a *analyzer) localize(name string, given bool) {
	old := a.st.get(name)
	stale := !given || old != nil && len(old.values) > 1
	switch mark := a.st.get(a.frame() + name); {
	case mark == nil:
		if a.bind(binding{name: a.frame() + name, outer: a.st}); stale {
			a.assign(name)
		}
	case mark.outer == nil && stale:
		a.assign(name, unknownValue...)
	}
}

// unshadow is for a change that reaches past a local variable to the one that it hides.
// If there may be one, it makes both unknown, and reports true.
func (a *analyzer) unshadow(name string) (hidden bool) {
	if b := a.st.get(name); b != nil && a.calls > 0 {
		hidden = b.exported // "NAME=x f" hides one too, and is bound as an export
	}
	for _, b := range a.st.vars {
		if strings.HasPrefix(b.name, localPrefix) && strings.HasSuffix(b.name, " "+name) {
			a.bind(binding{name: b.name})
			hidden = true
		}
	}
	if hidden {
		a.assign(name, unknownValue...)
	}
	return hidden
}

// dropLocals returns the state after the running function ends in st.
func (a *analyzer) dropLocals(st, caller *state) *state {
	frame := a.frame()
	out := st.keep(func(b binding) bool { return !strings.HasPrefix(b.name, frame) }).restore(positional, caller)
	for _, mark := range st.vars {
		switch name, local := strings.CutPrefix(mark.name, frame); {
		case !local || !a.spend(1+len(st.vars)/32, 0):
		case mark.outer != nil:
			out = out.restore(name, mark.outer)
		default:
			out = out.with(binding{name: name}.join(st.get(name)).join(caller.get(name)).join(nil))
		}
	}
	return out
}

// uncalledFunctions follows the functions that the line does not call itself:
// a hook of the shell or a later line may.
func (a *analyzer) uncalledFunctions() {
	for i := 0; i < len(a.functions) && !a.over; i++ {
		if fn := a.functions[i]; !fn.called {
			a.scope, a.st = fn.scope, fn.st
			a.process(func() outcome { return a.callFunction(fn, unknownValue) })
		}
	}
}

// deferred is the handler of a trap.
type deferred struct {
	code string
	by   *effect.Command
}

// process follows a shell process of its own, and then its traps, with the values that it ends with.
func (a *analyzer) process(body func() outcome) {
	traps, exits := a.traps, a.exits
	a.traps, a.exits = nil, states{}
	a.apart(func() {
		end := body().all()
		for i := 0; i < len(a.traps) && !a.over; i++ {
			a.parent = a.traps[i].by
			a.branches++
			a.code(a.traps[i].code, end.union(a.exits))
		}
	})
	a.traps, a.exits = traps, exits
}

func (a *analyzer) setArguments(args []string) {
	values := make([]string, len(args))
	for i, arg := range args {
		values[i] = loosen(arg)
	}
	a.bind(binding{name: positional, values: values})
}

// loosen undoes the quoting of a gap, for a value that will be expanded anew.
func loosen(word string) string {
	if !strings.Contains(word, effect.GapWord) {
		return word
	}
	return strings.NewReplacer(refName, refName, effect.GapWord, effect.GapWords).Replace(word)
}

// quoteGaps quotes a word for use in code, leaving its gaps open to expansion.
func quoteGaps(word string) string {
	if effect.Known(word) {
		return Quote(word)
	}
	return effect.MapGaps("'"+strings.ReplaceAll(word, "'", `'\''`)+"'", func(gap string) string { return `'"` + gap + `"'` })
}
