package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/term"

	"github.com/callgate/callgate"
	"github.com/callgate/callgate/effect"
	"github.com/callgate/callgate/internal/builtin"
	"github.com/callgate/callgate/internal/paths"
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

func warn(problems []*effect.Problem) {
	const shown = 5
	for _, p := range problems[:min(shown, len(problems))] {
		short := *p
		short.File = shortPath(p.File)
		fmt.Fprintf(os.Stderr, "callgate: warning: %s\n", visible(short.Error()))
	}
	if len(problems) > shown {
		fmt.Fprintf(os.Stderr, "callgate: warning: and %d more\n", len(problems)-shown)
	}
}

// visible spells out the characters that could move the cursor or hide text.
func visible(text string) string {
	var b strings.Builder
	for _, r := range text {
		if unicode.IsPrint(r) {
			b.WriteRune(r)
		} else {
			b.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return b.String()
}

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
	return style(term.IsTerminal(int(f.Fd())) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb")
}

func (s style) paint(code, text string) string {
	if !s {
		return text
	}
	return "\x1b[" + code + "m" + text + "\x1b[0m"
}

func (s style) decision(call callgate.Call, d callgate.Decision) string {
	var b strings.Builder
	colour := map[callgate.Behavior]string{callgate.Allow: "1;32", callgate.Ask: "1;33", callgate.Deny: "1;31"}[d.Behavior]
	fmt.Fprintf(&b, "%s  %s\n", s.paint(colour, string(d.Behavior)), visible(shorten(describe(call.Tool, call.Input))))
	row := func(label string, values ...string) {
		for _, value := range values {
			if value != "" {
				fmt.Fprintf(&b, "  %s %s\n", s.paint("2", fmt.Sprintf("%-10s", label)), visible(value))
			}
		}
	}
	row("why", d.Reason)
	if d.Rule != nil {
		at := d.Rule.Position
		at.File = shortPath(at.File)
		row("rule", d.Rule.Text+"  ("+at.String()+")")
	}
	if d.Matched != call.Tool && describe(call.Tool, call.Input) != call.Tool+" "+d.Matched {
		row("part", shorten(d.Matched))
	}
	if d.Rewritten {
		row("rewritten", shorten(describe(call.Tool, d.Input)))
	}
	row("ran hook", d.Hooks...)
	row("notice", d.Notices...)
	row("leaves out", d.Exclude...)
	row("steps", steps(d))
	row("message", d.Message)
	row("to allow", d.SuggestedRules()...)
	return b.String()
}

func shorten(text string) string {
	if runes := []rune(text); len(runes) > 300 {
		return string(runes[:299]) + "…"
	}
	return text
}

// describe returns a call in a few words.
func describe(name string, input callgate.Input) string {
	if tool, _ := builtin.Lookup(name); input.String(tool.Field) != "" {
		return name + " " + input.String(tool.Field)
	}
	if len(input) == 0 {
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
