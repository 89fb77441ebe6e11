package policy

import (
	"cmp"
	"slices"
	"strings"

	"github.com/callgate/callgate/effect"
	"github.com/callgate/callgate/internal/builtin"
	"github.com/callgate/callgate/internal/paths"
)

// Examples returns calls that a rule is about, the plainest first. They are
// guesses from its text: put one to a gate before you show it.
func (p *Policy) Examples(r Rule) (calls []effect.Call) {
	_, set := p.alone(r)
	if set == nil {
		return nil
	}
	for _, entry := range set.names.entries {
		calls = append(calls, namedExamples(entry.item.glob)...)
	}
	if set.commands.first != nil {
		f, _ := parseRule(plainSpaces(r.Text))
		if field, value, ok := f.parameter(); ok && field == "command" {
			f.spec = value
		}
		body, open := cutOpenEnd(f.spec)
		for _, line := range fillings(globRule{glob: glob(readEscapes(body)), open: open}) {
			calls = append(calls, builtin.Example("Bash", line))
		}
	}
	for i, rules := range [...][]*pathRule{set.reads.all, set.edits.all} {
		for _, rule := range rules {
			for _, file := range rule.glob.Examples() {
				if rel, ok := paths.Below(p.dir, file); ok && rel != "" {
					file = rel
				} else if rel, ok := paths.Below(p.home, file); ok && len(p.home) > 1 {
					file = strings.TrimSuffix("~/"+rel, "/")
				}
				calls = append(calls, builtin.Example(cmp.Or(rule.only, []string{"Read", "Write"}[i]), file))
			}
		}
	}
	for _, entry := range set.hosts.entries {
		host := strings.ReplaceAll(cmp.Or(strings.TrimPrefix(entry.item.host, "*"), "example.com"), "*", "x")
		if strings.HasPrefix(host, ".") {
			host = "www" + host
		} else if strings.Contains(host, ":") {
			host = "[" + host + "]"
		}
		calls = append(calls, builtin.Example("WebFetch", "https://"+host+cmp.Or(strings.ReplaceAll(string(entry.item.path), wild, "x"), "/")))
	}
	for tool, fields := range set.fields {
		calls = append(calls, fieldExamples(tool, fields)...)
	}
	return calls
}

// fillings returns texts that a glob matches.
func fillings(r globRule) (texts []string) {
	for _, filler := range [...]string{"x", "other --flag"} {
		text := strings.ReplaceAll(string(r.glob), wild, filler)
		if texts = append(texts, text); r.open {
			texts = append(texts, text+" "+filler)
		}
	}
	return slices.Compact(texts)
}

func namedExamples(name glob) (calls []effect.Call) {
	if strings.HasPrefix(string(name), "mcp__") {
		tool := strings.ReplaceAll(string(name), wild, "example")
		if strings.Count(tool, "__") == 1 {
			tool += "__example"
		}
		return []effect.Call{{Tool: tool}}
	}
	for _, example := range [...][2]string{
		{"Bash", "make"}, {"Bash", "python3 script.py"}, {"Bash", "ls"}, {"Read", "~/notes.txt"}, {"Read", "README.md"}, {"Write", "README.md"}, {"Write", "~/notes.txt"},
		{"Edit", "README.md"}, {"Edit", "~/notes.txt"}, {"MultiEdit", "README.md"}, {"NotebookEdit", "a.ipynb"}, {"Grep", "~/notes"}, {"Glob", "~/notes/*"}, {"LS", "~/notes"},
		{"WebFetch", "https://example.com/"}, {"WebSearch", "example"}, {"Agent", "general-purpose"}, {"Skill", "example"}, {"PowerShell", "dir"}, {"Monitor", "make"},
	} {
		if name.match(example[0]) {
			calls = append(calls, builtin.Example(example[0], example[1]))
		}
	}
	if calls == nil {
		calls = []effect.Call{{Tool: strings.ReplaceAll(string(name), wild, "")}}
	}
	return calls
}

func fieldExamples(tool string, fields map[string]*globRules) (calls []effect.Call) {
	for field, rules := range fields {
		for _, entry := range rules.entries {
			text := fillings(entry.item)[0]
			switch field {
			case mainField, anyField:
				calls = append(calls, builtin.Example(tool, text))
			default:
				call := namedExamples(glob(tool))[0]
				call.Input = call.Input.With(field, builtin.Value(tool, field, text))
				calls = append(calls, call)
			}
		}
	}
	return calls
}

// Used returns the rules that have a part in deciding the call, not only the one that a decision names.
func (s *Subject) Used() (rules []*Rule) {
	for _, m := range append(s.Objections(true), s.matchWhole(&s.policy.deny)) {
		if m.Rule != nil && m.Doubt == "" {
			rules = append(rules, m.Rule)
		}
	}
	s.used = &rules
	defer func() { s.used = nil }()
	if c := s.Cover(false); c.Rule != nil {
		rules = append(rules, c.Rule)
	}
	return rules
}
