package policy

import (
	"path"
	"slices"
	"strings"

	"github.com/callgate/callgate/effect"
	"github.com/callgate/callgate/internal/shell"
)

// commandsOf returns the words of each command in a Bash rule, without assignments, and whether more may follow the last.
func commandsOf(f form) (commands [][]string, open bool) {
	body, open := cutOpenEnd(f.spec)
	parts, _ := splitPattern(readEscapes(body))
	for _, p := range parts {
		words := p.words
		for len(words) > 0 && strings.Contains(words[0], "=") {
			words = words[1:]
		}
		if len(words) > 0 {
			commands = append(commands, words)
		}
	}
	return commands, open
}

// reachOf returns how far an allow rule lets code be chosen.
func reachOf(rule string) (reach shell.Reach) {
	f, err := parseRule(rule)
	switch {
	case err != nil || f.tool.Field != "command":
		return shell.Bounded
	case !f.scoped || f.spec == "*" || f.spec == ":*":
		return shell.AnyCode
	}
	commands, open := commandsOf(f)
	for i, words := range commands {
		// From its first wildcard on, a pattern may be anything.
		at := slices.IndexFunc(words, func(word string) bool { return strings.Contains(word, wild) })
		if at >= 0 {
			start, _, _ := strings.Cut(words[at], wild)
			if words = words[:at:at]; at == 0 && start == "" {
				return shell.AnyCode
			} else if start != "" && at == 0 || isLiteral(start) {
				words = append(words, start)
			}
		}
		reach = max(reach, shell.ReachOf(words, at >= 0 || open && i == len(commands)-1))
	}
	return reach
}

// isLiteral reports whether the beginning of a word settles what kind of word it is, as "test" or "scripts/" does.
func isLiteral(start string) bool {
	return start != "" && (start[0] != '-' || len(start) > 1) && !strings.ContainsAny(start, " (;")
}

// RunsAnyCode reports whether an allow rule lets whoever writes the command run code of their choice,
// as Bash(python *) and Bash(git *) do. The project's own tests and scripts do not count.
func RunsAnyCode(rule string) bool { return reachOf(rule) >= shell.Indirectly }

// Modest reports whether a rule is fit to be proposed without a look at each use:
// it runs no code of the agent's choice, destroys nothing, and sends nothing anywhere.
func Modest(rule string) bool {
	f, err := parseRule(rule)
	if err != nil || reachOf(rule) != shell.Bounded {
		return false
	}
	if f.tool.Field != "command" {
		return !slices.ContainsFunc([]string{"delete", "remove", "drop", "exec", "eval", "run", "write"}, func(verb string) bool {
			return !f.known && strings.Contains(strings.ToLower(f.name), verb)
		}) && !strings.HasPrefix(f.spec, "~/.") && (f.name != "Edit" || strings.HasPrefix(f.spec, "./"))
	}
	commands, _ := commandsOf(f)
	return !strings.Contains(strings.Fields(f.spec)[0], "=") && !slices.ContainsFunc(commands, func(words []string) bool {
		// A program that is given by its path may be one that the agent wrote.
		return strings.Contains(words[0], "/") && !shell.Known(path.Base(words[0])) || slices.ContainsFunc(words, func(word string) bool {
			return slices.Contains(strings.Fields("rm rmdir mv cp ln dd chmod chown kill pkill killall curl wget nc scp rsync sed tar rebase patch create comment push publish deploy release merge "+
				"delete remove destroy drop prune purge clean reset restore checkout stash branch tag install add-apt-repository api exec run eval send"), path.Base(word)) &&
				(word != "run" || !shell.Known(words[0]))
		})
	})
}

// Widen returns the rule for every use of a checker such as pytest or ruff, given one for a
// single use, as no two of those are alike. It returns any other rule as it is.
func Widen(rule string) string {
	f, err := parseRule(rule)
	if err != nil || f.name != "Bash" || !f.scoped {
		return rule
	}
	commands, open := commandsOf(f)
	if len(commands) != 1 || open || !strings.HasPrefix(f.spec, commands[0][0]+" ") {
		return rule
	}
	if c := shell.Describe(commands[0]); c.Stem == 1 && c.Class == effect.Changes && shell.Known(c.Name) {
		return "Bash(" + commands[0][0] + " *)"
	}
	return rule
}
