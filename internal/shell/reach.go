package shell

import (
	"slices"

	"github.com/callgate/callgate/effect"
)

// Reach is how far an allow rule lets code be chosen by whoever writes the command.
type Reach uint8

// The reaches, from the least to the greatest.
const (
	// Bounded is one program's, or one subcommand's, own work.
	Bounded Reach = iota
	// Script is one script file, which may be edited.
	Script
	// AnyTask is any script of the project, as with "npm run *".
	AnyTask
	// Indirectly is any code, through one of the program's subcommands, as with "git *".
	Indirectly
	// AnyCode is what the program is for, as with "python *" or "sudo *".
	AnyCode
)

// ReachOf returns the reach of a rule with these words. If open is set, any words may follow.
func ReachOf(words []string, open bool) Reach {
	var v invocation
	v.parse(words)
	p := v.prog
	if len(words) > 1 && p == nil && Known(words[1]) && !listed("eval exec bundle", words[1]) && words[0] != "where" { // it may be a wrapper
		return ReachOf(words[1:], open)
	}
	if p == nil || v.stray || onlyReports(words) {
		return Bounded
	}
	switch rest := p.payloadOf(v.operands); {
	case len(rest) > 0:
		return ReachOf(rest, open)
	case v.has("-m") && p.hasRole(script) && p.option("-m").marks&first != 0:
		module, _ := v.value("-m")
		if module == "" {
			return AnyCode
		} else if !Known(module) {
			return Script
		}
		return ReachOf(slices.Concat([]string{module}, v.operands), open)
	case p.hasRole(script) && len(v.operands) > 0 && v.operands[0] != "-" && !v.has("-c") && v.marks&first == 0:
		return Script
	case p.hasRole(script) && (len(v.rest) == 0 || slices.Equal(v.rest, []string{"-"})):
		return AnyCode // it takes its code on standard input
	case !open:
		return Bounded
	case p.traits&task != 0 && !p.runs() && len(v.operands) > 0:
		return Bounded
	}
	return p.reach()
}

// onlyReports reports whether words ask a program for a fact, whatever follows them.
func onlyReports(words []string) bool {
	if len(words) < 2 {
		return false
	}
	return listed("--version --help", words[1]) || words[0] == "command" && listed("-v -V", words[1]) || words[0] == "php" && words[1] == "-l" ||
		len(words) > 2 && words[1] == "config" && listed("--get --get-all --get-regexp --list -l get list", words[2])
}

func (p *program) hasRole(r role) bool { return slices.Contains(p.roles, r) }

// payloadOf returns the operands that are a command.
func (p *program) payloadOf(operands []string) []string {
	at := slices.IndexFunc(p.roles, func(r role) bool { return r == payload || r == remote })
	for at >= 0 && at < len(operands) && p.traits&assigns != 0 && slices.Contains([]byte(operands[at]), '=') {
		at++
	}
	if at < 0 || at > len(operands) {
		return nil
	}
	return operands[at:]
}

func (p *program) reach() (reach Reach) {
	switch {
	case p.ready().runs() || p.hasRole(inline) || listed("awk gawk mawk nawk su tmux at", p.name) && p.parent == nil:
		return AnyCode
	case p.traits&task != 0:
		reach = AnyTask
	case p.name == "config" && p.traits&repo != 0:
		return Indirectly
	}
	for _, sub := range p.subs {
		reach = max(reach, min(sub.reach(), Indirectly))
	}
	return reach
}

// Known reports whether the tables know a program.
func Known(name string) bool {
	p, _ := find(name)
	return p != nil
}

// Runs reports whether a line runs a program or script, by its first command.
func Runs(line, program string) bool {
	effects := Analyze(line, &Env{Dir: "/nonexistent"})
	return slices.ContainsFunc(effects, func(e effect.Effect) bool {
		c := e.Command
		return e.Kind == effect.Run && (c.Args[0] == program || c.Runner && c.Stem > 0 && c.Stem <= len(c.Args) && c.Args[c.Stem-1] == program)
	})
}

// TakesMore reports whether words are only a program, its subcommands and options, which are mostly followed by operands.
func TakesMore(words []string) bool {
	var v invocation
	v.parse(words)
	return len(v.operands) == 0 && v.cmd.Class != harmless && (v.cmd.Class != observes || v.prog.hasRole(url))
}
