package policy

import (
	"path"
	"slices"
	"strings"

	"github.com/callgate/callgate/effect"
	"github.com/callgate/callgate/internal/builtin"
	"github.com/callgate/callgate/internal/paths"
)

// The floor is what asks whatever the rules say.

// Critical returns a removal, or input past a limit, that only a person may
// approve. Its Reason is empty if there is none.
func (s *Subject) Critical() (m Match) {
	for i := 0; i < len(s.effects) && m.Reason == ""; i++ {
		m = s.criticalAt(i)
	}
	return m
}

func (s *Subject) criticalAt(i int) Match {
	switch e := &s.effects[i]; {
	case e.Kind == effect.Limit:
		return Match{Part: s.call.Tool, Reason: e.Target}
	case e.Kind != effect.Remove || e.Perhaps && e.Implied && !e.Sweep:
	case e.Sweep && e.Command != nil && e.Command.Name == "mv":
	case e.Sweep && !effect.Known(e.Target):
		return Match{Part: s.part(e), Reason: "if an unknown value in it is empty or wrong, it removes far more than is meant"}
	case effect.Known(e.Target) && (e.Sweep || e.Tree == nil || !e.Tree.Picked):
		if what := s.criticalPlace(i); what != "" {
			return Match{Part: s.part(e), Reason: "it removes " + what}
		}
	}
	return Match{}
}

func (s *Subject) criticalPlace(i int) string {
	p, all := s.policy, ""
	if s.effects[i].Sweep {
		all = "everything in "
	}
	for _, name := range s.place(i).names {
		switch {
		case path.Dir(name) == "/" || path.Dir(name) == "/private":
			return all + "a system folder"
		case paths.Within(name, p.home):
			return all + "the home folder"
		case paths.Within(name, p.dir):
			return all + "the working directory"
		case all != "" && slices.ContainsFunc(p.dirs, func(dir string) bool { return paths.Within(name, dir) }):
			return all + "a working directory"
		}
	}
	return ""
}

// Floor returns what else sends the call to be asked about. Its Reason is empty if there is nothing.
func (s *Subject) Floor(bypass bool) (m Match) {
	if builtin.NeedsPerson(s.call) {
		return Match{Part: s.call.Tool, Reason: "the tool needs a person's answer"}
	}
	for i := 0; i < len(s.effects) && m.Reason == ""; i++ {
		m = s.floorAt(i, bypass)
	}
	return m
}

func (s *Subject) floorAt(i int, bypass bool) Match {
	p, e := s.policy, &s.effects[i]
	var reason, name string
	switch {
	case e.Kind == effect.Run:
		if c := e.Command; c.Name == "callgate" && p.guarded != nil && len(c.Operands) > 0 && c.Operands[0] == "trust" {
			reason = "it changes what callgate enforces"
		}
	case !e.Kind.IsPath():
	case p.config.BlockReads && (e.Command != nil || e.Redirect) && !e.Kind.Modifies() && !e.Implied && !s.readable(i):
		reason = "it reads outside the working directories, and blockReadsOutsideWorkingDirectories is set"
	case e.Kind.Modifies() || e.Kind == effect.Mention:
		reason, name = s.protectedWrite(i, bypass || e.Implied)
	case !bypass && e.Kind == effect.Read && !e.Implied:
		reason = s.protectedRead(i)
	}
	switch {
	case reason == "":
		return Match{}
	case name != "":
		return Match{Part: s.show(name), Reason: reason}
	}
	return Match{Part: s.part(e), Reason: reason}
}

// Objections returns all that rules and the floor have against the call, where the other methods return only the first.
func (s *Subject) Objections(bypass bool) []Match {
	p := s.policy
	all := []Match{s.matchWhole(&p.ask)}
	for i := range s.effects {
		all = append(all, s.criticalAt(i), s.matchAt(&p.deny, i), s.matchAt(&p.ask, i), s.floorAt(i, bypass))
	}
	return slices.DeleteFunc(all, func(m Match) bool { return m.Rule == nil && m.Reason == "" })
}

func (s *Subject) protectedRead(i int) string {
	for _, name := range s.names(i) {
		if paths.Within("/proc", name) && (path.Base(name) == "environ" || s.effects[i].Tree != nil && paths.IsDir(name)) {
			return "it reads a process's environment"
		}
		if paths.Within("/net", name) {
			return "it reads a network path"
		}
	}
	return ""
}

// protectedWrite returns why a write needs approval, and the file. If
// guardedOnly is set, only the files that hold the policy count.
func (s *Subject) protectedWrite(i int, guardedOnly bool) (reason, file string) {
	p, e := s.policy, &s.effects[i]
	if guardedOnly && p.guarded == nil || s.isPlanFile(i) {
		return "", ""
	}
	// Removing or replacing a folder takes the files in it along.
	whole := e.Kind == effect.Remove && (e.Tree == nil || !e.Tree.Picked || e.Sweep) || e.Kind == effect.Write && e.Link
	check := func(name string) bool {
		folded := strings.ToLower(name)
		switch file = name; {
		case p.isGuarded(folded, whole):
			reason = "it changes a file that holds the permission settings, trust or the log"
		case !guardedOnly && paths.IsProtected(folded):
			reason = "it changes a protected path, which can make other programs run code"
		}
		return reason == ""
	}
	if slices.ContainsFunc(s.names(i), func(name string) bool { return !check(name) }) || e.Tree == nil || e.Implied {
		return reason, file
	}
	if e.Tree.Picked || e.Tree.From != "" && !paths.Within(e.Tree.From, e.Target) && paths.IsDir(e.Target) {
		whole = e.Kind == effect.Remove && e.Tree.Deep
		if err := s.walk(i, nil, func(entry paths.Entry) bool { return check(entry.Real) }); err != nil {
			return err.Error(), ""
		}
	}
	return reason, file
}

func (p *Policy) isGuarded(name string, whole bool) bool {
	if p.guarded == nil {
		return false
	}
	dir, file := path.Split(name)
	if strings.HasSuffix(dir, "/.claude/") && (file == "settings.json" || file == "settings.local.json") {
		return true
	}
	return slices.ContainsFunc(p.guarded(), func(guarded string) bool {
		return paths.Within(guarded, name) || whole && paths.Within(name, guarded)
	})
}

// readable reports whether the block on reads lets effect i through.
func (s *Subject) readable(i int) bool {
	p := s.policy
	return effect.Known(s.effects[i].Target) && s.everywhere(i, func(name string) bool {
		return p.inside(name) || slices.ContainsFunc(p.config.ReadExempt, func(exempt string) bool { return paths.Within(exempt, name) })
	})
}

// Blocked returns what a tool other than the shell does that the
// block…OutsideWorkingDirectories settings refuse. Its Reason is empty if there is nothing.
func (s *Subject) Blocked() Match {
	p := s.policy
	if !p.config.BlockReads && !p.config.BlockWrites {
		return Match{}
	}
	for i := range s.effects {
		switch e := &s.effects[i]; {
		case !e.Kind.IsPath() || e.Command != nil || e.Redirect || e.Implied || s.isPlanFile(i):
		case !e.Kind.Modifies():
			if p.config.BlockReads && !s.readable(i) {
				return Match{Part: s.part(e), Reason: "blockReadsOutsideWorkingDirectories is set"}
			}
		case p.config.BlockWrites && !s.everywhere(i, func(name string) bool { return p.inside(name) && !p.isGuarded(strings.ToLower(name), false) }):
			return Match{Part: s.part(e), Reason: "blockWritesOutsideWorkingDirectories is set"}
		}
	}
	return Match{}
}

// isPlanFile reports whether effect i is a file tool's use of a plan.
func (s *Subject) isPlanFile(i int) bool {
	e, plans := &s.effects[i], s.policy.config.Plans
	if plans == "" || e.Command != nil || e.Redirect || e.Kind != effect.Write && e.Kind != effect.Read || !strings.HasSuffix(e.Target, ".md") || !effect.Known(e.Target) {
		return false
	}
	resolved := s.place(i).names[0]
	return path.Dir(resolved) == plans && strings.HasSuffix(resolved, ".md")
}

// IsPlan reports whether all that the call does is write or read a plan file.
func (s *Subject) IsPlan() bool {
	return len(s.effects) == 1 && s.effects[0].Kind.IsPath() && s.isPlanFile(0)
}

// SideEffect returns something that the call changes, or may change. Its Reason is empty if there is nothing.
func (s *Subject) SideEffect() Match {
	for i := range s.effects {
		switch e := &s.effects[i]; {
		case e.Kind < effect.Use:
			return Match{Part: s.part(e), Reason: "it may have side effects: " + e.Target}
		case e.Kind == effect.Use && e.Class <= effect.Edits:
			return Match{Part: s.call.Tool, Reason: "the tool may have side effects"}
		case e.Implied:
		case e.Kind == effect.Run && s.class(e.Command) <= effect.Edits:
			return Match{Part: s.part(e), Reason: "the command may have side effects"}
		case e.Kind.Modifies():
			return Match{Part: s.part(e), Reason: "it changes a file"}
		}
	}
	return Match{}
}

// class returns what a command amounts to here.
func (s *Subject) class(c *effect.Command) effect.Class {
	if c.Class == effect.Changes || c.Risky != nil && !c.Wraps {
		return effect.Changes
	}
	if c.Repo != "" {
		if dir, err := s.walker.Resolve(c.Repo); err != nil || !effect.Known(c.Repo) || paths.InBareRepo(dir) {
			return effect.Changes
		}
	}
	return c.Class
}
