package shell

import (
	"slices"

	"mvdan.cc/sh/v3/syntax"

	"github.com/callgate/callgate/effect"
)

func (a *analyzer) stmts(list []*syntax.Stmt, in states) outcome {
	out := outcome{ok: in}
	for _, s := range list {
		out = a.stmt(s, out.all())
		a.after = ";"
	}
	return out
}

// stmt follows s from each state. Code that cannot be reached is followed all
// the same, so that a deny does not rest on knowing which way a test goes.
func (a *analyzer) stmt(s *syntax.Stmt, in states) (out outcome) {
	if s == nil || !a.descend() {
		return both(in)
	}
	defer a.ascend()
	switch in.n {
	case 0:
		a.apart(func() {
			a.out = nil
			a.stmtIn(s, a.st)
		})
	case 1:
		out = a.stmtIn(s, in.at[0])
	default:
		a.branches++
		for _, st := range in.list() {
			out = out.union(a.stmtIn(s, st))
		}
		a.branches--
	}
	return out
}

func (a *analyzer) stmtIn(s *syntax.Stmt, st *state) outcome {
	a.st = st
	stdin, stdout, first, moves := a.stdin, a.out, len(a.effects), a.inputMoves
	file := a.redirections(s.Redirs)
	var out outcome
	if s.Background || s.Coprocess {
		a.process(func() outcome { return a.command(s, first) })
	} else {
		out = a.command(s, first)
	}
	a.saveOutput(file)
	if a.stdin, a.out = stdin, stdout; a.inputMoves != moves {
		a.stdin = piped(effect.GapWords)
	}
	switch {
	case s.Background || s.Coprocess:
		return both(only(st))
	case file.mayFail:
		out.fail = out.fail.add(st)
	}
	if s.Negated {
		out.ok, out.fail = out.fail, out.ok
	}
	return out
}

// command follows a statement's command. Effects from first on belong to the statement.
func (a *analyzer) command(s *syntax.Stmt, first int) outcome {
	switch x := s.Cmd.(type) {
	case nil:
	case *syntax.CallExpr:
		return a.simple(s, x, first)
	case *syntax.DeclClause:
		return a.declaration(s, x, first)
	case *syntax.BinaryCmd:
		if x.Op == syntax.Pipe || x.Op == syntax.PipeAll {
			return a.pipe(x)
		}
		return a.andOr(x)
	case *syntax.Block:
		return a.stmts(x.Stmts, only(a.st))
	case *syntax.Subshell:
		a.process(func() outcome { return a.stmts(x.Stmts, only(a.st)) })
	case *syntax.IfClause:
		return a.ifClause(x)
	case *syntax.CaseClause:
		return a.caseClause(x)
	case *syntax.ForClause:
		return a.forClause(x)
	case *syntax.WhileClause:
		return a.whileClause(x)
	case *syntax.FuncDecl:
		a.define(x)
	case *syntax.TimeClause:
		return a.stmt(x.Stmt, only(a.st))
	case *syntax.CoprocClause:
		a.apart(func() {
			a.stdin = piped(effect.GapWords)
			a.stmt(x.Stmt, only(a.st))
		})
	case *syntax.TestClause:
		a.test(x.X)
	case *syntax.ArithmCmd:
		a.arithmetic(x.X)
	case *syntax.LetClause:
		for _, expr := range x.Exprs {
			a.arithmetic(expr)
		}
	default:
		a.unreadable("it uses syntax that is not understood", a.source(s.Pos(), s.End()))
	}
	return both(only(a.st))
}

// chain flattens a run of operators of one family, which may be too long for recursion.
func chain(x *syntax.BinaryCmd) (first *syntax.Stmt, links []*syntax.BinaryCmd) {
	isPipe := func(x *syntax.BinaryCmd) bool { return x.Op == syntax.Pipe || x.Op == syntax.PipeAll }
	for {
		links = append(links, x)
		inner, ok := x.X.Cmd.(*syntax.BinaryCmd)
		if !ok || isPipe(inner) != isPipe(x) || x.X.Negated || len(x.X.Redirs) > 0 {
			slices.Reverse(links)
			return x.X, links
		}
		x = inner
	}
}

func (a *analyzer) andOr(x *syntax.BinaryCmd) outcome {
	first, links := chain(x)
	branches := a.branches
	out := a.stmt(first, only(a.st))
	for _, link := range links {
		a.after = link.Op.String()
		taken, skipped := out.ok, outcome{fail: out.fail}
		if link.Op == syntax.OrStmt {
			taken, skipped = out.fail, outcome{ok: out.ok}
		}
		if skipped.all().n > 0 {
			a.branches = branches + 1
		}
		out = a.stmt(link.Y, taken).union(skipped)
	}
	a.branches = branches
	return out
}

func (a *analyzer) pipe(x *syntax.BinaryCmd) outcome {
	stage, links := chain(x)
	st := a.st
	var last outcome
	a.apart(func() {
		a.pipelines++
		a.pipeline = a.pipelines
		for _, link := range links {
			a.stdin = piped(a.capture(func() outcome { return a.stmt(stage, only(st)) }))
			stage, a.after = link.Y, "|"
		}
		a.process(func() outcome {
			last = a.stmt(stage, only(st))
			return last
		})
	})
	if st.get(optionPrefix+"lastpipe") != nil {
		return both(last.all().add(st))
	}
	return both(only(st))
}

func (a *analyzer) ifClause(x *syntax.IfClause) (out outcome) {
	a.branches++
	rest := only(a.st)
	for ; x != nil; x = x.Else {
		cond := a.stmts(x.Cond, rest) // an else has no condition, and so succeeds
		out, rest = out.union(a.stmts(x.Then, cond.ok)), cond.fail
	}
	a.branches--
	return out.union(outcome{ok: rest})
}

func (a *analyzer) caseClause(x *syntax.CaseClause) outcome {
	a.expandString(x.Word)
	a.branches++
	in := only(a.st)
	out := both(in)
	for _, item := range x.Items {
		a.st = in.joined()
		for _, pattern := range item.Patterns {
			a.expandString(pattern)
		}
		body := a.stmts(item.Stmts, in.add(a.st))
		if out = out.union(body); item.Op != syntax.Break {
			in = in.union(body.all())
		}
	}
	a.branches--
	return out
}

func (a *analyzer) forClause(x *syntax.ForClause) outcome {
	switch loop := x.Loop.(type) {
	case *syntax.CStyleLoop:
		a.arithmetic(loop.Init)
		return a.repeat(only(a.st), func(in states) (again, done states) {
			a.st = in.joined()
			a.arithmetic(loop.Cond)
			a.arithmetic(loop.Post)
			done = only(a.st)
			return a.stmts(x.Do, done).all(), done
		})
	case *syntax.WordIter:
		items := a.parameter(positional)
		if loop.InPos.IsValid() {
			items = a.expandFields(loop.Items)
		}
		if x.Select || len(items) == 0 {
			items = append(items, effect.GapNumber)
		}
		set, jumps := only(a.st), len(a.jumps)
		for _, item := range items {
			pass := func(in states) (again, done states) {
				return a.stmts(x.Do, in.each(func(st *state) *state {
					a.st = st
					a.assignFirst(loop.Name.Value, item)
					return a.st
				})).all(), in
			}
			if effect.Known(item) && !x.Select {
				set = a.round(set, pass)
			} else {
				set = a.repeat(set, pass).ok // an unknown item may be any number of words
			}
		}
		return both(set.add(a.jumps[jumps:]...))
	}
	return both(only(a.st))
}

func (a *analyzer) whileClause(x *syntax.WhileClause) outcome {
	return a.repeat(only(a.st), func(in states) (again, done states) {
		cond := a.stmts(x.Cond, in)
		if x.Until {
			cond.ok, cond.fail = cond.fail, cond.ok
		}
		return a.stmts(x.Do, cond.ok).all(), cond.fail
	})
}

// A pass follows a loop's body once. It returns the states in which the loop
// comes round again and those in which it ends.
type pass func(in states) (again, done states)

// round makes one pass, and returns the states after it, those at a break or continue included.
func (a *analyzer) round(in states, body pass) states {
	jumps := len(a.jumps)
	a.branches++
	again, _ := body(in)
	a.branches--
	return again.add(a.jumps[jumps:]...)
}

// repeat makes passes until they bring no new state. What a pass changes is
// unknown in the next, so that few are needed.
func (a *analyzer) repeat(in states, body pass) outcome {
	var ends states
	for !a.over {
		again := a.round(in, func(in states) (states, states) {
			again, done := body(in)
			ends = ends.union(done)
			return again, done
		})
		ends = ends.union(again)
		if in.n == 0 {
			break
		}
		wider := in.union(again).joined()
		if in.n == 1 && wider.equal(in.at[0]) || again.n == 0 {
			break
		}
		in = only(wider)
	}
	return both(ends)
}
