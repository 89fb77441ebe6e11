package review

import (
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"slices"
	"strings"

	"github.com/callgate/callgate"
	"github.com/callgate/callgate/effect"
	"github.com/callgate/callgate/internal/builtin"
	"github.com/callgate/callgate/internal/redact"
	"github.com/callgate/callgate/policy"
)

// A Capability is one kind of thing that an agent does, and how the policy treats it.
type Capability struct {
	Name string
	Rows []Row
}

// A Row is one rule, or one of the cases that no rule names.
type Row struct {
	// Label is the rule's text or the case, and Call is the example that stands for it.
	Label, Call string
	IsRule      bool
	// Cells has one decision for each mode that was asked for.
	Cells []Cell
}

// A Cell is a verdict and its cause.
type Cell struct {
	Verdict callgate.Behavior
	Why     string
}

type probe struct {
	label string
	calls []callgate.Call
}

func cases(label, tool string, mains ...string) probe {
	p := probe{label: label}
	for _, main := range mains {
		p.calls = append(p.calls, builtin.Example(tool, main))
	}
	return p
}

// Explain returns what an agent can do in each of the modes.
func (s *Subject) Explain(modes ...callgate.Mode) []Capability {
	names := []string{"Read", "Write", "Run", "Network", "MCP", "Subagents", "Other"}
	probes := map[string][]probe{
		"Read": {cases("files in the project", "Read", "README.md", "example"), cases("files elsewhere", "Read", "/opt/example", "~/notes.txt")},
		"Write": {cases("files in the project", "Write", "example.c", "example"), cases("files elsewhere", "Write", "/opt/example", "~/notes.txt"),
			cases("protected files such as .git/config", "Write", ".git/config"), cases("its own settings", "Write", ".claude/settings.json")},
		"Run": {cases("read-only commands", "Bash", "ls", "wc -l README.md"), cases("file commands such as mkdir and rm", "Bash", "mkdir example", "touch example"),
			cases("other commands", "Bash", "./script", "example"), cases("removing home or the project", "Bash", "rm -r ~")},
		"Network": {cases("other pages", "WebFetch", "https://example.com/", "https://example.net/"), cases("web search", "WebSearch", "example"),
			cases("curl", "Bash", "curl https://example.com/")},
		"MCP":       {{"other servers' tools", []callgate.Call{{Tool: "mcp__example__tool"}}}},
		"Subagents": {cases("subagents, which get no more than this", "Agent", "general-purpose", "example")},
	}
	rows := map[string][]Row{}
	for _, r := range s.rules {
		if calls := s.policy().Examples(r); calls != nil && !isExemption(r) {
			// The example is one on which the rule has its way, if there is such a one.
			i := max(0, slices.IndexFunc(calls, func(call callgate.Call) bool {
				d := s.check(callgate.DontAsk, call)
				return d.Rule != nil && d.Rule.Behavior == r.Behavior
			}))
			name := capabilityOf(calls[i].Tool)
			rows[name] = append(rows[name], s.row(redact.Text(r.Text), true, calls[i], modes))
		}
	}
	var list []Capability
	for _, name := range names {
		for _, p := range probes[name] {
			// A case stands for what no rule with a specifier names.
			i := max(0, slices.IndexFunc(p.calls, func(call callgate.Call) bool {
				d := s.check(callgate.Default, call)
				return d.Rule == nil || !strings.Contains(d.Rule.Text, "(")
			}))
			rows[name] = append(rows[name], s.row(p.label, false, p.calls[i], modes))
		}
		if rows[name] != nil {
			list = append(list, Capability{name, rows[name]})
		}
	}
	return list
}

func capabilityOf(name string) string {
	switch tool, _ := builtin.Lookup(name); {
	case strings.HasPrefix(name, "mcp__"):
		return "MCP"
	case name == "Agent":
		return "Subagents"
	case name == "WebFetch" || name == "WebSearch":
		return "Network"
	case tool.Field == "command":
		return "Run"
	case tool.Kind == effect.Write:
		return "Write"
	case tool.Kind.IsPath():
		return "Read"
	}
	return "Other"
}

func (s *Subject) row(label string, isRule bool, call callgate.Call, modes []callgate.Mode) Row {
	row := Row{Label: label, Call: redact.Text(builtin.Format(call)), IsRule: isRule}
	for _, mode := range modes {
		d := s.check(mode, call)
		row.Cells = append(row.Cells, Cell{d.Behavior, why(d)})
	}
	return row
}

// why names the cause of a decision in a few words.
func why(d callgate.Decision) string {
	switch {
	case d.Rule != nil:
		return redact.Text(d.Rule.Text)
	case d.Step == callgate.StepMode || d.Step == callgate.StepPlan:
		return string(d.Mode) + " mode"
	case d.Step == callgate.StepNoRule:
		return "no rule"
	case d.Step == callgate.StepFloor:
		return "the floor"
	case d.Step == callgate.StepBuiltIn:
		return "built in"
	}
	return d.Reason
}

// Notes returns what the verdicts do not show.
func (s *Subject) Notes() (notes []string) {
	var code []string
	for _, r := range s.rules {
		if r.Behavior == callgate.Allow && policy.RunsAnyCode(r.Text) {
			code = append(code, shorten(redact.Text(r.Text)))
		}
	}
	if code != nil {
		notes = append(notes, "These let the agent run any code, which no deny rule can see into: "+strings.Join(code[:min(len(code), 6)], ", ")+more(len(code)-6)+".")
	}
	hooks := 0
	for _, f := range s.files {
		for _, h := range f.Hooks {
			if (h.Event == "PreToolUse" || h.Event == "PermissionRequest") && !h.IsCallgate() {
				hooks++
			}
		}
		for _, dir := range f.Directories {
			notes = append(notes, dir+" counts as part of the project.")
		}
	}
	if hooks > 0 {
		notes = append(notes, fmt.Sprintf("Hooks can approve or refuse more, and were not run: there are %d.", hooks))
	}
	return notes
}

func more(n int) string {
	if n <= 0 {
		return ""
	}
	return fmt.Sprintf(" and %d more", n)
}

// Files returns the names of the policy's files.
func (s *Subject) Files() (names []string) {
	for _, f := range s.files {
		names = append(names, f.Name)
	}
	return names
}

//go:embed page.html
var page string

// WritePage writes one self-contained page with the verdicts in every mode, and the findings. short shortens a file's path.
func (s *Subject) WritePage(w io.Writer, short func(string) string) error {
	modes := []callgate.Mode{callgate.Plan, callgate.DontAsk, callgate.Default, callgate.AcceptEdits, callgate.Auto, callgate.BypassPermissions}
	modes = slices.DeleteFunc(modes, func(mode callgate.Mode) bool { return s.gate(mode).Mode() != mode })
	t, err := template.New("").Funcs(template.FuncMap{"short": short}).Parse(page)
	if err != nil {
		return err
	}
	return t.Execute(w, struct {
		*Subject
		Modes        []callgate.Mode
		Capabilities []Capability
	}{s, modes, s.Explain(modes...)})
}
