package main

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/callgate/callgate"
	"github.com/callgate/callgate/agent/tools"
	"github.com/callgate/callgate/internal/builtin"
	"github.com/callgate/callgate/policy"
)

// A terminal asks the person at it.
type terminal struct {
	style   style
	lines   chan string
	trusted func() bool
	// screen is held while a question is showing.
	screen sync.Mutex
}

func newTerminal() *terminal {
	t := &terminal{style: styleFor(os.Stderr), lines: make(chan string)}
	go func() {
		defer close(t.lines)
		for in := bufio.NewScanner(os.Stdin); in.Scan(); {
			t.lines <- strings.TrimSpace(in.Text())
		}
	}()
	return t
}

func (t *terminal) say(format string, args ...any) { fmt.Fprintf(os.Stderr, format, args...) }

// ask returns the next line. What was typed before the question is no answer to it.
func (t *terminal) ask(ctx context.Context, question string) (string, error) {
	for typed := true; typed; {
		select {
		case _, typed = <-t.lines:
		case <-time.After(20 * time.Millisecond):
			typed = false
		}
	}
	t.say("%s", question)
	select {
	case line, ok := <-t.lines:
		if !ok {
			t.say("\n")
			return "", io.EOF
		}
		return line, nil
	case <-ctx.Done():
		t.say("\n")
		return "", context.Cause(ctx)
	}
}

// A choice is an answer that a key stands for.
type choice struct {
	key, label string
	updates    []callgate.PermissionUpdate
}

func (t *terminal) prompt(ctx context.Context, req callgate.Request) (callgate.Result, error) {
	t.screen.Lock()
	defer t.screen.Unlock()
	d := req.Decision
	who := "The agent"
	if d.AgentType != "" {
		who = "The subagent " + visible(d.AgentType)
	}
	switch req.Tool {
	case "AskUserQuestion":
		return t.questions(ctx, req.Input)
	case "ExitPlanMode":
		t.say("\n%s\n", t.style.paint(yellow, who+" has a plan"))
		t.block(req.Input.String("plan"))
		return t.choose(ctx, "keep planning", []choice{
			{key: "y", label: "carry it out, and ask before changes"},
			{"e", "carry it out, and accept edits", []callgate.PermissionUpdate{{Type: policy.SetMode, Mode: callgate.AcceptEdits, Destination: callgate.Session}}},
		})
	}
	t.say("\n%s\n", t.style.paint(yellow, who+" wants to use "+visible(req.Tool)))
	t.showCall(req)
	if d.Matched != "" && d.Matched != req.Tool {
		t.say("  %s %s\n", t.style.paint(dim, "needs approval:"), t.style.paint(bold, visible(oneLine(d.Matched, 300))))
	}
	t.say("  %s %s\n", t.style.paint(dim, "why:"), visible(cause(d)))
	return t.choose(ctx, "no", approvals(d, t.trusted()))
}

func approvals(d callgate.Decision, trusted bool) []choice {
	choices := []choice{{key: "y", label: "yes, once"}}
	rules := d.SuggestedRules()
	if rules == nil {
		return choices
	}
	list := visible(strings.Join(rules, ", "))
	always := "always: save " + list + " in .claude/settings.local.json"
	if !trusted {
		always += " (later runs need `callgate trust`)"
	}
	return append(choices,
		choice{"r", "yes, and for this run allow " + list, []callgate.PermissionUpdate{policy.Add(callgate.Session, callgate.Allow, rules...)}},
		choice{"a", always, []callgate.PermissionUpdate{policy.Add(callgate.LocalSettings, callgate.Allow, rules...)}})
}

// choose has no default: Enter alone asks again.
func (t *terminal) choose(ctx context.Context, refusal string, choices []choice) (callgate.Result, error) {
	t.say("\n")
	var keys []string
	for _, c := range append(choices[:len(choices):len(choices)], choice{key: "n", label: refusal + ", with a note to the agent"}) {
		t.say("  %s  %s\n", t.style.paint(bold, c.key), c.label)
		keys = append(keys, c.key)
	}
	defer t.say("\n")
	for {
		line, err := t.ask(ctx, "Choose "+strings.Join(keys, "/")+": ")
		if err != nil {
			return callgate.Result{}, err
		}
		word, note, _ := strings.Cut(line, " ")
		if word = strings.ToLower(word); word == "n" || word == "no" {
			if note == "" {
				note, _ = t.ask(ctx, "Note (Enter for none): ") // it is a no either way
			}
			return callgate.Result{Behavior: callgate.Deny, Message: strings.TrimSpace("The user said no. " + note)}, nil
		}
		for _, c := range choices {
			if note == "" && (word == c.key || word == "yes" && c.key == "y" || word == "always" && c.key == "a") {
				return callgate.Result{Behavior: callgate.Allow, UpdatedPermissions: c.updates}, nil
			}
		}
	}
}

// showCall shows all of what would be done: nothing that is approved is cut.
func (t *terminal) showCall(req callgate.Request) {
	if before, after, err := tools.Preview(req.Tool, req.Input, req.Decision.Path); err == nil {
		t.say("  %s\n", t.style.paint(bold, visible(shortPath(req.Decision.Path))))
		t.say("%s", t.style.diff(before, after))
		return
	}
	if tool, _ := builtin.Lookup(req.Tool); tool.Field != "" && tool.Name != "Agent" && req.Input.String(tool.Field) != "" {
		t.block(req.Input.String(tool.Field))
		return
	}
	var text strings.Builder
	enc := json.NewEncoder(&text)
	enc.SetEscapeHTML(false)
	enc.SetIndent("", "  ")
	_ = enc.Encode(req.Input) // it came from JSON
	t.block(text.String())
}

// block shows text behind a rule, so that none of it can pass for the question.
func (t *terminal) block(text string) {
	for line := range strings.Lines(text) {
		t.say("  │ %s\n", visibleText(strings.TrimSuffix(line, "\n")))
	}
}

func (t *terminal) questions(ctx context.Context, input callgate.Input) (callgate.Result, error) {
	var questions []struct {
		Question string
		Options  []struct{ Label, Description string }
	}
	data, _ := json.Marshal(input["questions"]) // it came from JSON
	if err := json.Unmarshal(data, &questions); err != nil {
		return callgate.Result{}, fmt.Errorf("the questions are malformed: %w", err)
	}
	answers := map[string]any{}
	for _, q := range questions {
		t.say("\n%s\n", t.style.paint(yellow, "The agent asks"))
		t.block(q.Question)
		for i, option := range q.Options {
			t.say("  %s  %s  %s\n", t.style.paint(bold, strconv.Itoa(i+1)), visible(option.Label), t.style.paint(dim, visible(option.Description)))
		}
		answer, err := t.ask(ctx, "Choose by number, or type an answer: ")
		if err != nil {
			return callgate.Result{}, err
		}
		var labels []string
		for word := range strings.FieldsSeq(strings.ReplaceAll(answer, ",", " ")) {
			n, _ := strconv.Atoi(word)
			if n < 1 || n > len(q.Options) {
				labels = []string{answer}
				break
			}
			labels = append(labels, q.Options[n-1].Label)
		}
		answers[q.Question] = strings.Join(labels, ", ")
	}
	t.say("\n")
	return callgate.Result{Behavior: callgate.Allow, UpdatedInput: input.With("answers", answers)}, nil
}
