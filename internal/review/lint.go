package review

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/callgate/callgate"
	"github.com/callgate/callgate/effect"
	"github.com/callgate/callgate/internal/redact"
	"github.com/callgate/callgate/internal/settings"
	"github.com/callgate/callgate/internal/shell"
	"github.com/callgate/callgate/policy"
)

// A Check is a kind of finding.
type Check string

// The checks.
const (
	Broken    Check = "broken"
	Bypass    Check = "bypass-allow-list"
	Ignored   Check = "ignored"
	Dead      Check = "dead-allow"
	Redundant Check = "redundant"
	Debris    Check = "debris"
	Secret    Check = "secret"
	AnyCode   Check = "any-code"
	Hole      Check = "hole"
)

// A Finding is a flaw in a policy.
type Finding struct {
	effect.Position
	Check Check `json:"check"`
	// Severity is "error" or "warning".
	Severity string   `json:"severity"`
	Rule     string   `json:"rule,omitempty"`
	Message  string   `json:"message"`
	Example  *Example `json:"example,omitempty"`
	Fix      string   `json:"fix"`
	// Fixable is set if [Fix] can make the repair.
	Fixable bool `json:"fixable,omitempty"`

	// replacement is what the repair puts in the rule's place: perhaps nothing.
	replacement []string
	list        callgate.Behavior
}

const (
	severe = "error"
	mild   = "warning"
)

// BrokenFinding returns the finding for settings that do not load, or false for any other error.
func BrokenFinding(err error) (Finding, bool) {
	problem, ok := errors.AsType[*effect.Problem](err)
	if !ok {
		return Finding{}, false
	}
	return Finding{Position: problem.Position, Check: Broken, Severity: severe, Message: redact.Text(problem.Message),
		Fix: "mend it: callgate does not start, and Claude Code goes on without what it cannot read"}, true
}

type linter struct {
	*Subject
	findings []Finding
	covered  map[effect.Position]*group
}

// A group is a finding that stands for count further rules.
type group struct{ index, count int }

// Lint returns the flaws of a policy, in order of place.
func (s *Subject) Lint() []Finding {
	l := &linter{Subject: s, covered: map[effect.Position]*group{}}
	for _, f := range s.files {
		l.file(f)
	}
	skipped := map[effect.Position]string{}
	for _, w := range s.policy().Warnings() {
		skipped[w.Position] = w.Message
	}
	for i := range s.rules {
		r := &s.rules[i]
		// One finding for each rule: the first is the one to act on.
		_ = l.secret(r) || l.debris(r) || l.spelling(r, skipped[r.Position]) || l.dead(r) || l.redundant(r) || l.anyCode(r) || l.exact(r)
	}
	l.bypass()
	l.notebooks()
	slices.SortStableFunc(l.findings, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(a.File, b.File), a.Line-b.Line, a.Col-b.Col)
	})
	return slices.DeleteFunc(l.findings, s.silenced)
}

// silenced needs a reason, in the finding's own file.
func (s *Subject) silenced(finding Finding) bool {
	return slices.ContainsFunc(s.files, func(f *settings.File) bool {
		return f.Name == finding.File && strings.TrimSpace(f.Silenced[string(finding.Check)]+f.Silenced[string(finding.Check)+" "+finding.Rule]) != ""
	})
}

// report adds a finding about a rule, and returns true.
func (l *linter) report(r *policy.Rule, f Finding) bool {
	f.Position, f.Rule, f.list = l.at(r), redact.Text(r.Text), r.Behavior
	f.Severity, f.Message = cmp.Or(f.Severity, mild), fmt.Sprintf("the %s rule %s %s", r.Behavior, shorten(f.Rule), f.Message)
	if f.Fixable && f.Fix == "" {
		f.Fix = "remove it"
		if f.replacement != nil {
			f.Fix = "write " + strings.Join(f.replacement, ", ")
		}
	}
	l.findings = append(l.findings, f)
	return true
}

func shorten(text string) string {
	if runes := []rune(text); len(runes) > 70 {
		return string(runes[:69]) + "…"
	}
	return text
}

// other names a second rule in a message.
func (l *linter) other(r, from *policy.Rule) string {
	place := l.at(r).String()
	if r.File == from.File && r.Line > 0 {
		place = fmt.Sprintf("line %d", r.Line)
	}
	return fmt.Sprintf("the %s rule %s (%s)", r.Behavior, shorten(redact.Text(r.Text)), place)
}

func (l *linter) file(f *settings.File) {
	if f.Lenient != nil {
		l.findings = append(l.findings, Finding{Position: *f.Lenient, Check: Ignored, Severity: severe, Fixable: true,
			Message: "Claude Code takes no comments or trailing commas: it drops this whole file, denies and all", Example: l.ownExample(f),
			Fix: "make it strict JSON (--fix removes the commas, and leaves the comments to you)"})
	}
	for _, w := range f.Warnings {
		if strings.Contains(w.Message, "are not supported") { // which is callgate's limit, not the file's
			continue
		}
		finding := Finding{Position: w.Position, Check: Ignored, Severity: mild, Message: w.Message, Fix: "mend it, or remove it"}
		if dropsFile(w) {
			finding.Severity, finding.Message = severe, w.Message+"; Claude Code drops the whole file for this"
		} else if strings.Contains(w.Message, "did you mean") || strings.Contains(w.Message, "is applied") {
			finding.Severity = severe
		}
		l.findings = append(l.findings, finding)
	}
}

// dropsFile reports whether a warning is about a value that Claude Code's schema refuses.
func dropsFile(w *effect.Problem) bool {
	has := func(text string) bool { return strings.Contains(w.Message, text) }
	return (has("must be") && !has("a rule in") && !has("callgate.") || has("unknown permission mode") || has("cannot run")) && !has("are not supported")
}

// ownExample returns a call that one of a file's denies refuses.
func (l *linter) ownExample(f *settings.File) *Example {
	i := slices.IndexFunc(l.rules, func(r policy.Rule) bool { return r.Behavior == callgate.Deny && l.at(&r).File == f.Name })
	if i < 0 {
		return nil
	}
	return l.exampleOf(&l.rules[i])
}

// exampleOf returns a call that a rule is about, and on which a rule decides.
func (l *linter) exampleOf(r *policy.Rule) *Example {
	return l.example(callgate.Default, l.policy().Examples(*r), func(d callgate.Decision) bool { return d.Rule != nil })
}

func (l *linter) secret(r *policy.Rule) bool {
	hidden := redact.Text(strings.TrimSuffix(strings.TrimSuffix(r.Text, ")"), ":*"))
	start := strings.Index(hidden, redact.Mark)
	if start < 0 || r.Behavior != callgate.Allow || strings.Contains(r.Text, redact.Mark) {
		return false
	}
	// A wildcard, a word or an example's value is no secret.
	value := r.Text[start:]
	value = value[:strings.IndexAny(value+")", " \"'\\)@")]
	if len(value) < 8 || strings.ContainsAny(value, "*<") || !strings.ContainsAny(value, "0123456789") {
		return false
	}
	return l.report(r, Finding{Check: Secret, Severity: severe, Message: "holds what looks like a secret", Fix: "remove the rule, and replace the secret"})
}

func (l *linter) debris(r *policy.Rule) bool {
	spec, isBash := strings.CutPrefix(r.Text, "Bash(")
	word := strings.TrimSuffix(spec[:strings.IndexAny(spec+" ", " \n)")], ":*")
	switch {
	case !isBash || r.Behavior != callgate.Allow:
		return false
	case slices.Contains(strings.Fields("do done then else elif fi for while until if case esac { } #"), word) || strings.HasPrefix(word, "__NEW_LINE"):
		return l.report(r, Finding{Check: Debris, Message: "is a piece of a saved script, not a command", Fixable: true})
	case strings.Count(spec, "\n") > 1 && !strings.HasSuffix(spec, "*)"):
		return l.report(r, Finding{Check: Debris, Message: "is one saved command of several lines, which will hardly come again", Fixable: true})
	}
	return false
}

func (l *linter) dead(r *policy.Rule) bool {
	if r.Behavior != callgate.Allow {
		return false
	}
	p := l.policy()
	by := cmp.Or(p.Containing(callgate.Deny, *r, anyRule), p.Containing(callgate.Ask, *r, anyRule))
	return by != nil && l.report(r, Finding{Check: Dead, Message: "never approves anything: " + l.other(by, r) + " comes first", Example: l.exampleOf(r),
		Fix: "remove it, or narrow that rule; an allow makes no hole in a deny or an ask"})
}

// redundant looks within one file: another file's rules may not be there for everyone.
func (l *linter) redundant(r *policy.Rule) bool {
	if strings.Contains(r.Text, "(!") {
		return false
	}
	p := l.policy()
	by := p.Containing(r.Behavior, *r, func(other *policy.Rule) bool {
		if other.File != r.File || other.Position == r.Position || r.Message != "" || r.Line == 0 {
			return false
		}
		// The narrow rule is the one to keep, once the finding about the wide one is acted on.
		if other.Text != r.Text && (toolOf(other) != toolOf(r) || policy.RunsAnyCode(other.Text)) {
			return false
		}
		// Claude Code reads a deny by its text, so a second spelling may be needed there.
		if same := other.Text == r.Text; r.Behavior != callgate.Allow && !same || respell(other, "") != nil {
			return false
		}
		earlier := other.Line < r.Line || other.Line == r.Line && other.Col < r.Col
		return earlier || p.Containing(r.Behavior, *other, func(back *policy.Rule) bool { return back.Position == r.Position }) == nil
	})
	if by == nil {
		return false
	}
	if by.Text == r.Text {
		return l.report(r, Finding{Check: Redundant, Message: "repeats " + l.other(by, r), Example: l.exampleOf(r), Fixable: true})
	}
	// All that one rule covers are one finding, and so is a file's habit of writing each rule in two forms.
	at, rest := by.Position, "that the same rule covers"
	if strings.TrimRight(by.Text, ":* )") == strings.TrimRight(r.Text, ":* )") {
		at, rest = effect.Position{File: r.File}, "that also stand in two forms"
	}
	if first, ok := l.covered[at]; ok {
		first.count++
		l.findings[first.index].Fix = fmt.Sprintf("remove it, and %d more after it %s", first.count, rest)
		return true
	}
	l.covered[at] = &group{index: len(l.findings)}
	return l.report(r, Finding{Check: Redundant, Message: "adds nothing to " + l.other(by, r), Example: l.exampleOf(r), Fix: "remove it"})
}

// toolOf returns the tool that a rule names or, for an MCP tool, its server.
func toolOf(r *policy.Rule) string {
	name, _, _ := strings.Cut(r.Text, "(")
	name, _, _ = strings.Cut(strings.TrimPrefix(name, "mcp__"), "__")
	return name
}

// Ways to hand code to a program. One that the gate allows becomes the example.
var codeArguments = []string{"./script", "image ./script", "run ./script", "exec ./script", "bisect run ./script", "run image ./script", "x ./script",
	"core.pager ./script", `'BEGIN { system("./script") }'`, `'system("./script")'`, `-c 'system("./script")'`}

func (l *linter) anyCode(r *policy.Rule) bool {
	if r.Behavior != callgate.Allow || !policy.RunsAnyCode(r.Text) {
		return false
	}
	calls := l.policy().Examples(*r)
	if len(calls) == 0 {
		return false
	}
	start := strings.TrimSuffix(calls[0].Input.String("command"), " x")
	if _, spec, scoped := strings.Cut(r.Text, "("); !scoped || strings.Trim(spec, ":*)") == "" {
		calls = bash("python3 -c 'import shutil'", "./script")
	} else if calls = nil; strings.HasSuffix(spec, "*)") {
		start = strings.TrimSpace(strings.TrimSuffix(strings.TrimSuffix(spec, "*)"), ":"))
		if strings.HasSuffix(start, "timeout") {
			start += " 60"
		}
		for _, args := range codeArguments {
			if line := start + " " + args; shell.Runs(line, "./script") {
				calls = append(calls, bash(line)...)
			}
		}
		calls = append(calls, l.policy().Examples(*r)...)
	} else if !strings.Contains(spec, "*") { // a wildcard further in is mostly part of one saved command
		calls = bash(start + " <<< 'import shutil'")
	}
	example := l.example(callgate.Default, calls, func(d callgate.Decision) bool { return d.Step == callgate.StepAllowRule })
	if example == nil {
		return false
	}
	message := "lets the agent run any code"
	var denies []string
	for _, deny := range l.rules {
		if deny.Behavior == callgate.Deny && len(denies) < 4 {
			denies = append(denies, shorten(deny.Text))
		}
	}
	if len(denies) == 4 {
		denies[3] = "the other denies"
	}
	if denies != nil {
		message += ", which can get round " + strings.Join(denies, ", ")
	}
	return l.report(r, Finding{Check: AnyCode, Message: message, Example: example, Fix: "name the script, task or subcommand that is needed, as in Bash(python3 -m pytest *)"})
}
