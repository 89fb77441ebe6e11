package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/aymanbagabas/go-udiff"
	"golang.org/x/term"

	"github.com/callgate/callgate"
	"github.com/callgate/callgate/internal/builtin"
	"github.com/callgate/callgate/internal/paths"
	"github.com/callgate/callgate/policy"
)

// Results go to standard output. Errors and warnings go to standard error, after
// "callgate: ". Text from a call or a file passes through visible first.

func complain(err error) {
	lines := strings.Split(err.Error(), "\n")
	for i, line := range lines {
		lines[i] = visible(line)
	}
	fmt.Fprintf(os.Stderr, "callgate: %s\n", strings.Join(lines, "\n"))
}

func warn(warnings []string) {
	const shown = 5
	for _, text := range warnings[:min(shown, len(warnings))] {
		fmt.Fprintf(os.Stderr, "callgate: warning: %s\n", visible(shortPath(text)))
	}
	if len(warnings) > shown {
		fmt.Fprintf(os.Stderr, "callgate: warning: and %d more\n", len(warnings)-shown)
	}
}

// visible spells out the characters that could move the cursor or hide text.
func visible(text string) string { return spellOut(text, "") }

// visibleText is visible for text of several lines.
func visibleText(text string) string { return spellOut(text, "\n\t") }

func spellOut(text, except string) string {
	var b strings.Builder
	for _, r := range text {
		if unicode.IsPrint(r) || strings.ContainsRune(except, r) {
			b.WriteRune(r)
		} else {
			b.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return b.String()
}

// oneLine returns the beginning of text.
func oneLine(text string, limit int) string {
	if runes := []rune(text); len(runes) > limit {
		return string(runes[:limit-1]) + "…"
	}
	return text
}

func plural(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return strconv.Itoa(n) + " " + many
}

// ruleText returns a rule and its place.
func ruleText(r *policy.Rule) string { return r.Text + "  (" + shortPath(r.Position.String()) + ")" }

// cause returns the reason for a decision, with its rule.
func cause(d callgate.Decision) string {
	if d.Rule == nil {
		return d.Reason
	}
	return d.Reason + ": " + ruleText(d.Rule)
}

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

// shortPath returns a path from the current folder or from home, if it is in one.
func shortPath(name string) string {
	dir, _ := os.Getwd()
	if rel, ok := paths.Below(filepath.ToSlash(dir), name); ok && len(dir) > 1 {
		return rel
	}
	home, _ := os.UserHomeDir()
	if rel, ok := paths.Below(filepath.ToSlash(home), name); ok && len(home) > 1 {
		return "~/" + rel
	}
	return name
}

// A style says whether to use colour.
type style bool

func styleFor(f *os.File) style {
	return style(isTerminal(f) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb")
}

// A colour is a terminal's code for one.
type colour string

const (
	bold   colour = "1"
	dim    colour = "2"
	red    colour = "31"
	green  colour = "32"
	yellow colour = "33"
)

func (s style) paint(c colour, text string) string {
	if !s || c == "" {
		return text
	}
	return "\x1b[" + string(c) + "m" + text + "\x1b[0m"
}

func (s style) verdict(b callgate.Behavior, text string) string {
	return s.paint(map[callgate.Behavior]colour{callgate.Allow: green, callgate.Ask: yellow, callgate.Deny: red}[b], text)
}

func (s style) decision(call callgate.Call, d callgate.Decision) string {
	var b strings.Builder
	fmt.Fprintf(&b, "%s  %s\n", s.verdict(d.Behavior, string(d.Behavior)), visible(oneLine(describe(call.Tool, call.Input), 300)))
	row := func(label string, values ...string) {
		for _, value := range values {
			if value != "" {
				fmt.Fprintf(&b, "  %s %s\n", s.paint(dim, fmt.Sprintf("%-10s", label)), visible(value))
			}
		}
	}
	row("why", d.Reason)
	if d.Rule != nil {
		row("rule", ruleText(d.Rule))
	}
	if d.Matched != call.Tool && describe(call.Tool, call.Input) != call.Tool+" "+d.Matched {
		row("part", oneLine(d.Matched, 300))
	}
	if d.Rewritten {
		row("rewritten", oneLine(describe(call.Tool, d.Input), 300))
	}
	row("ran hook", d.Hooks...)
	row("notice", d.Notices...)
	row("leaves out", d.Exclude...)
	row("steps", steps(d))
	row("message", d.Message)
	row("to allow", d.SuggestedRules()...)
	return b.String()
}

// describe returns a call in a few words.
func describe(name string, input callgate.Input) string {
	tool, _ := builtin.Lookup(name)
	if main := strings.TrimSpace(input.String("pattern") + " " + shortPath(input.String(tool.Field))); tool.Field != "" && main != "" {
		return name + " " + main
	}
	if len(input) == 0 || name == "ExitPlanMode" || name == "AskUserQuestion" {
		return name
	}
	text, _ := json.Marshal(input) // it came from JSON
	return name + " " + string(text)
}

// steps lists the steps that a call passed, up to the one that decided.
func steps(d callgate.Decision) string {
	order := []string{"hooks", "deny rules", "ask rules", "floor", "mode " + string(d.Mode), "allow rules", "built-in reads"}
	last := slices.Index([]callgate.Step{callgate.StepHook, callgate.StepDenyRule, callgate.StepAskRule, callgate.StepFloor,
		callgate.StepMode, callgate.StepAllowRule, callgate.StepBuiltIn}, d.Step)
	switch {
	case d.Step == callgate.StepError || d.Removed:
		return ""
	case d.Step == callgate.StepPlan:
		order = append(order[:2], "mode plan")
	case d.Step == callgate.StepMode && d.Behavior == callgate.Deny:
		order = append(order[:4], "allow rules", "mode dontAsk")
	case d.Step == callgate.StepHook && d.Behavior == callgate.Allow:
		order = append(order[:6], "hook's approval")
	case last >= 0:
		order = order[:last+1]
	default:
		order = append(order, "a person")
	}
	return strings.Join(order, " → ") + ": " + string(d.Behavior)
}

// diff returns the change to a text, behind a rule.
func (s style) diff(before, after string) string {
	var b strings.Builder
	_, hunks, _ := strings.Cut(udiff.Unified("a", "b", before, after), "+++ b\n")
	for line := range strings.Lines(cmp.Or(hunks, " (no change)")) {
		colour := map[byte]colour{'+': green, '-': red, '@': dim}[line[0]]
		b.WriteString("  │ " + s.paint(colour, visibleText(strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r"))) + "\n")
	}
	return b.String()
}
