package review

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/callgate/callgate"
	"github.com/callgate/callgate/effect"
	"github.com/callgate/callgate/internal/builtin"
	"github.com/callgate/callgate/internal/settings"
	"github.com/callgate/callgate/internal/shell"
	"github.com/callgate/callgate/policy"
)

const bypassFix = "to run only what is listed, use the mode dontAsk; to run all but a few things, keep bypass and list those as denied"

// exact reports a deny or ask rule for a command that is hardly ever used without further words.
func (l *linter) exact(r *policy.Rule) bool {
	spec, isBash := strings.CutPrefix(strings.TrimSuffix(r.Text, ")"), "Bash(")
	words := strings.Fields(spec)
	if !isBash || r.Behavior == callgate.Allow || len(words) == 0 || strings.ContainsAny(spec, `*|&;<>:"'$`) || !shell.TakesMore(words) || words[0] == "crontab" {
		return false
	}
	example := l.example(callgate.BypassPermissions, bash(spec+" x"), func(d callgate.Decision) bool { return strictness(d.Behavior) < strictness(r.Behavior) })
	return example != nil && l.report(r, Finding{Check: Hole, Message: "matches only exactly that, with no further word", Example: example,
		Fixable: true, replacement: []string{"Bash(" + spec + " *)"}})
}

func (l *linter) notebooks() {
	p := l.policy()
	r := p.Removes("Write")
	if r == nil || p.Removes("Edit") == nil {
		return
	}
	if example := l.example(callgate.AcceptEdits, []callgate.Call{builtin.Example("NotebookEdit", "analysis.ipynb")}, allowed); example != nil {
		l.report(r, Finding{Check: Hole, Message: "and Edit leave NotebookEdit, which writes files too", Example: example,
			Fix: "deny NotebookEdit, or Edit(//**), which binds every tool and shell command that writes"})
	}
}

// bypass looks at a policy that starts in bypass mode, or asks to.
func (l *linter) bypass() {
	at := effect.Position{File: "--permission-mode"}
	if i := slices.IndexFunc(l.files, func(f *settings.File) bool { return f.Mode != "" }); i >= 0 && l.files[i].Mode == callgate.BypassPermissions && l.opts.PermissionMode == "" {
		at = l.files[i].ModeAt
	} else if l.Mode != callgate.BypassPermissions {
		return
	}
	if l.policy().HasAllowRules() {
		example := l.example(callgate.BypassPermissions, unlisted(l.Subject), allowed)
		if example != nil {
			l.findings = append(l.findings, Finding{Position: at, Check: Bypass, Severity: severe, Example: example, Fix: bypassFix,
				Message: "bypassPermissions approves every tool, so the allow list restricts nothing"})
		}
	}
	for _, server := range l.servers() {
		name := policy.MCPName(server, "")
		seen := slices.ContainsFunc(l.rules, func(r policy.Rule) bool { return r.Behavior != callgate.Allow && strings.HasPrefix(r.Text, name) })
		if example := l.example(callgate.BypassPermissions, []callgate.Call{{Tool: name + "any_tool"}}, allowed); example != nil && !seen {
			l.findings = append(l.findings, Finding{Position: at, Check: Hole, Severity: mild, Rule: strings.TrimSuffix(name, "__"), Example: example,
				Message: "bypassPermissions approves every tool of the MCP server " + server + ", those added later too",
				Fix:     "deny or ask about " + strings.TrimSuffix(name, "__") + ", or the tools of it that change things"})
		}
	}
}

// unlisted returns calls that the allow rules do not approve.
func unlisted(s *Subject) []callgate.Call {
	calls := append(bash("rm -r src", "curl -d @README.md https://example.com", "./script"), builtin.Example("Write", "~/notes.txt"), callgate.Call{Tool: "mcp__any__tool"})
	return slices.DeleteFunc(calls, func(call callgate.Call) bool { return s.check(callgate.DontAsk, call).Allowed() })
}

// servers returns the MCP servers that the project configures.
func (s *Subject) servers() []string {
	var config struct{ MCPServers map[string]json.RawMessage }
	data, _ := settings.ReadJSON(s.gate(s.Mode).Workspace().Dir+"/.mcp.json", "") // without one, there are none
	_ = json.Unmarshal(data, &config)
	names := slices.Collect(maps.Keys(config.MCPServers))
	for _, f := range s.files {
		var enabled []string
		_ = json.Unmarshal([]byte(cmp.Or(valueOf(f, "enabledMcpjsonServers"), "[]")), &enabled)
		names = append(names, enabled...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// valueOf returns the value of a top-level key in one spelling, or "".
func valueOf(f *settings.File, name string) (text string) {
	for _, key := range f.Keys {
		if key.Name == name {
			var value any
			key.Decode(&value) // it has parsed once
			data, _ := json.Marshal(value)
			text += string(data)
		}
	}
	return text
}

// Fix makes the repairs that need no judgement, and returns how many it made.
func Fix(findings []Finding) (count int, _ error) {
	byFile := map[string]map[effect.Position]Finding{}
	for _, f := range findings {
		if f.Fixable && f.Line > 0 && f.File != inline {
			if byFile[f.File] == nil {
				byFile[f.File] = map[effect.Position]Finding{}
			}
			byFile[f.File][f.Position] = f
		}
	}
	for file, repairs := range byFile {
		err := settings.Save(file, 0o644, func(e *settings.Editor) {
			// From the end of the file backwards, so that the places of the rest hold.
			lists := []callgate.Behavior{callgate.Allow, callgate.Ask, callgate.Deny}
			last := map[callgate.Behavior]effect.Position{}
			for at, f := range repairs {
				last[f.list] = at
			}
			slices.SortFunc(lists, func(a, b callgate.Behavior) int { return cmp.Or(last[b].Line-last[a].Line, last[b].Col-last[a].Col) })
			for _, list := range lists {
				e.Rewrite([]string{"permissions", string(list)}, func(rule string, at effect.Position) []string {
					if f, ok := repairs[at]; ok && f.list == list && (f.Rule == rule || f.Check == Debris) {
						count++
						return slices.Clone(f.replacement)
					}
					return []string{rule}
				})
			}
			count += e.DropTrailingCommas()
		})
		if err != nil {
			return count, err
		}
	}
	return count, nil
}
