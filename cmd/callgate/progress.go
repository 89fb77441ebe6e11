package main

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/callgate/callgate/agent"
)

// progress shows a run as text: the answer on standard output, and the calls on standard error.
type progress struct {
	person *terminal
	// streams is set if the text is shown as it arrives. Otherwise only the last reply is.
	streams bool
	style   style
	midLine bool
}

func newProgress(person *terminal, streams bool) *progress {
	return &progress{person: person, streams: streams, style: styleFor(os.Stderr)}
}

func (p *progress) show(m agent.Message) (err error) {
	if p.person != nil { // a question about one call must not be scrolled away by another
		p.person.screen.Lock()
		defer p.person.screen.Unlock()
	}
	if delta, ok := m.(agent.TextDelta); ok && !delta.Restart {
		if p.streams {
			p.midLine = !strings.HasSuffix(delta.Text, "\n")
			_, err = fmt.Print(visibleText(delta.Text))
		}
		return err
	}
	if p.midLine {
		p.midLine = false
		fmt.Println()
	}
	switch m := m.(type) {
	case agent.TextDelta:
		p.note("", dim, "…", "the reply broke off, and is asked for again")
	case agent.ToolCall:
		p.call(m)
	case agent.ToolResult:
		p.notices(m.Notice)
		if first, _, _ := strings.Cut(m.Content.String(), "\n"); m.IsError && m.Decision.Behavior != "deny" {
			p.note(m.Parent, dim, " ", "failed: "+first)
		}
	case agent.Result:
		if text := m.Text; !p.streams && text != "" {
			if isTerminal(os.Stdout) {
				text = visibleText(text)
			}
			_, err = fmt.Println(strings.TrimRight(text, "\n"))
		}
	}
	return err
}

func (p *progress) call(m agent.ToolCall) {
	d := m.Decision
	switch what := describe(m.Tool, m.Input); {
	case !d.Allowed():
		p.note(m.Parent, red, "✗", what)
		p.note(m.Parent, dim, " ", cause(d))
	case d.Rewritten && m.Tool != "AskUserQuestion":
		p.note(m.Parent, yellow, "↻", what+" → "+describe(m.Tool, d.Input))
	default:
		p.note(m.Parent, green, "✓", what)
	}
	p.notices(d.Notices...)
}

func (p *progress) notices(notices ...string) {
	warn(slices.DeleteFunc(slices.Clone(notices), func(s string) bool { return s == "" }))
}

func (p *progress) note(parent string, colour colour, mark, text string) {
	if !p.streams && p.person == nil {
		return
	}
	if parent != "" {
		mark = "  " + mark
	}
	if text = visible(oneLine(text, 160)); colour == dim {
		text = p.style.paint(dim, text)
	}
	fmt.Fprintf(os.Stderr, "%s %s\n", p.style.paint(colour, mark), text)
}

// summarise lists the denials of a run, each with its rule or the one that it lacked.
func summarise(r agent.Result) {
	if len(r.Denials) == 0 {
		return
	}
	var entries []string
	counts := map[string]int{}
	for _, c := range r.Denials {
		entry := visible(oneLine(describe(c.Tool, c.Input), 160)) + "\x00\n      " + visible(cause(c.Decision))
		if rules := c.Decision.SuggestedRules(); rules != nil {
			entry += "\n      to allow: " + visible(strings.Join(rules, ", "))
		}
		if counts[entry]++; counts[entry] == 1 {
			entries = append(entries, entry)
		}
	}
	fmt.Fprintf(os.Stderr, "\ncallgate: %s denied:\n", plural(len(r.Denials), "call was", "calls were"))
	for _, entry := range entries {
		times := ""
		if counts[entry] > 1 {
			times = fmt.Sprintf("  (%d times)", counts[entry])
		}
		fmt.Fprintf(os.Stderr, "  %s\n", strings.Replace(entry, "\x00", times, 1))
	}
}
