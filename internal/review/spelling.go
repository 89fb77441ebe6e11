package review

import (
	"slices"
	"strings"

	"github.com/callgate/callgate"
	"github.com/callgate/callgate/effect"
	"github.com/callgate/callgate/internal/builtin"
	"github.com/callgate/callgate/internal/paths"
	"github.com/callgate/callgate/internal/settings"
	"github.com/callgate/callgate/policy"
)

const commonTools = "Bash Read Edit Write Grep Glob WebFetch WebSearch Agent Skill NotebookEdit TodoWrite PowerShell"

// retiredTools were once built in. A rule for one is harmless.
const retiredTools = "TodoRead SlashCommand Update Search Fetch"

// spelling reports a rule that Claude Code, or both it and callgate, would ignore.
func (l *linter) spelling(r *policy.Rule, warning string) bool {
	f := Finding{Check: Ignored, replacement: respell(r, l.gate(l.Mode).Workspace().Dir)}
	if r.Behavior != callgate.Allow {
		f.Severity = severe
	}
	name, spec, _ := strings.Cut(strings.TrimSuffix(r.Text, ")"), "(")
	meant := settings.Nearest(strings.ReplaceAll(name, " ", "_"), commonTools)
	_, known := builtin.Lookup(strings.TrimSpace(name))
	switch {
	case f.replacement != nil:
		f.Fixable, f.Message, f.Example = true, "holds in callgate, but Claude Code ignores it as it is spelt", l.exampleOf(r)
		if warning != "" || f.Example == nil {
			f.Message = "has no effect as it is spelt"
			f.Example = l.unaffected(r, f.replacement[0])
		}
		// Such a rule often stands beside the one that works.
		if !slices.ContainsFunc(f.replacement, func(text string) bool { return !l.has(r, text) }) {
			f.Severity, f.Message, f.Example, f.replacement = mild, "is ignored by Claude Code, and "+f.replacement[0]+" is there already", nil, nil
		}
	case !known && meant != "":
		f.Message, f.Fix = "names no tool: did you mean "+meant+"?", "write "+meant+r.Text[len(name):]
		f.Example = l.unaffected(r, meant+r.Text[len(name):])
	case slices.Contains(strings.Fields(retiredTools), name):
		return true
	case warning != "":
		_, f.Message, _ = strings.Cut(warning[strings.LastIndex(warning, `" is `)+1:], " ")
		if strings.HasSuffix(warning, "names no built-in tool") {
			f.Message, f.Severity = "names no built-in tool", mild
		}
		f.Fix = "mend it, or remove it"
	case strings.HasPrefix(name, "mcp__") && spec != "" && spec != "*" && r.Line > 0:
		f.Message, f.Example, f.Fix = "holds in callgate, but Claude Code skips an MCP rule with parentheses in a settings file", l.exampleOf(r), "write "+name+" to cover the whole tool"
	case name == "Bash" && r.Behavior != callgate.Allow && (strings.Contains(strings.TrimSuffix(spec, ":*"), ":*") && !strings.Contains(spec, " :*") || isColonSlip(spec)):
		better := "Bash(" + strings.Replace(strings.Replace(spec, ":*", " *", 1), ":", " ", 1) + ")"
		f.Message, f.Fix, f.Example = "matches only a command that really has that colon", "put a space in place of the colon", l.unaffected(r, better)
		if f.Example == nil {
			return false
		}
	default:
		return false
	}
	return l.report(r, f)
}

// isColonSlip reports whether a colon follows a git subcommand, as in "git push:main".
func isColonSlip(spec string) bool {
	before, after, ok := strings.Cut(spec, ":")
	return ok && after != "*" && strings.HasPrefix(before, "git ") && strings.Count(before, " ") == 1
}

// has reports whether the list that r is in has a rule with this text.
func (l *linter) has(r *policy.Rule, text string) bool {
	meant := policy.Rule{Text: text, Behavior: r.Behavior, Root: r.Root}
	return l.policy().Containing(r.Behavior, meant, func(other *policy.Rule) bool {
		return other.File == r.File && other.Position != r.Position && respell(other, "") == nil
	}) != nil
}

// unaffected returns a call that the rule was meant for, and that does not get its verdict.
func (l *linter) unaffected(r *policy.Rule, meant string) *Example {
	calls := l.policy().Examples(policy.Rule{Text: meant, Behavior: r.Behavior, Root: r.Root})
	return l.example(callgate.Default, calls, func(d callgate.Decision) bool { return d.Behavior != r.Behavior })
}

// respell returns the rules that say the same in a spelling that both programs honour, or nil if r is in one.
// If dir is set, a path with one leading slash may be looked for there.
func respell(r *policy.Rule, dir string) []string {
	text := strings.Join(strings.FieldsFunc(r.Text, func(c rune) bool { return c == '\u00a0' }), " ")
	name, spec, scoped := strings.Cut(strings.TrimSpace(text), "(")
	name, spec = strings.TrimSpace(name), strings.TrimSuffix(spec, ")")
	strict := r.Behavior != callgate.Allow
	tool, known := builtin.Lookup(name)
	switch {
	case !scoped && strict && strings.ContainsAny(name, "./~") && !strings.HasPrefix(name, "mcp__"):
		name, spec, scoped = "Read", name, true
		tool, _ = builtin.Lookup(name)
	case strings.HasPrefix(name, "mcp__") && strings.HasSuffix(name, ":*"):
		return []string{strings.TrimSuffix(name, ":*")}
	case !known || scoped && !strings.HasSuffix(strings.TrimSpace(text), ")"):
		return nil
	case builtin.Current(name) != tool.Name:
		name = tool.Name
	}
	if main, ok := strings.CutPrefix(spec, tool.Field+":"); ok && strict && main != "*" && (tool.Kind == effect.Script || tool.Kind.IsPath()) {
		spec = strings.TrimSpace(main)
	}
	specs := []string{spec}
	switch {
	case spec == "*" || !scoped:
	case tool.Kind.IsPath():
		if name = "Read"; tool.Kind == effect.Write {
			name = "Edit"
		}
		specs = respellPath(strings.TrimSpace(spec), r, dir)
	case tool.Kind == effect.Fetch && !strings.HasPrefix(spec, "domain:"):
		_, host, _ := strings.Cut("//"+spec[strings.Index(spec, "//")+1:], "//")
		if host, rest, _ := strings.Cut(strings.TrimLeft(strings.TrimPrefix(host, "url:"), "/"), "/"); strings.Trim(rest, "*") == "" && !strings.Contains(host, ":") {
			specs[0] = "domain:" + host
		}
	}
	var rules []string
	for _, spec := range specs {
		if rules = append(rules, name); scoped {
			rules[len(rules)-1] += "(" + spec + ")"
		}
	}
	if len(rules) == 1 && rules[0] == strings.TrimSpace(r.Text) {
		return nil
	}
	return rules
}

func respellPath(spec string, r *policy.Rule, dir string) []string {
	for _, home := range []string{"$HOME/", "${HOME}/"} {
		if rest, ok := strings.CutPrefix(spec, home); ok {
			spec = "~/" + rest
		}
	}
	first, _, _ := strings.Cut(strings.TrimPrefix(spec, "/"), "/")
	system := slices.Contains(strings.Fields("etc usr var tmp home root opt bin sbin proc sys dev mnt srv boot private Users Library System Applications Volumes workspace workspaces"), first)
	if strings.HasPrefix(spec, "/") && system && (dir == "" || !paths.Exists(dir+"/"+first)) {
		spec = "/" + spec
	}
	if rest, ok := strings.CutPrefix(spec, "../"); ok && dir != "" && r.Behavior != callgate.Allow {
		spec = "/" + paths.Real(dir+"/..") + "/" + rest
	}
	specs, ok := paths.ExpandBraces(spec)
	if !ok || !strings.Contains(spec, ",") {
		return []string{spec}
	}
	slices.Reverse(specs)
	return specs
}
