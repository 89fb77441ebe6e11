// Package host answers the pre-tool hooks of other agents, each in its own dialect.
package host

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/callgate/callgate"
	"github.com/callgate/callgate/effect"
	"github.com/callgate/callgate/internal/builtin"
	"github.com/callgate/callgate/internal/paths"
	"github.com/callgate/callgate/internal/settings"
)

// A Host is an agent that runs hooks.
type Host string

// The hosts.
const (
	Claude Host = "claude"
	Codex  Host = "codex"
	Gemini Host = "gemini"
)

// All lists the hosts.
var All = []Host{Claude, Codex, Gemini}

// Parse returns the host with a name.
func Parse(name string) (Host, error) {
	if h := Host(strings.TrimSuffix(strings.TrimSuffix(name, "-cli"), "-code")); slices.Contains(All, h) {
		return h, nil
	}
	return "", fmt.Errorf("unknown host %q: use claude, codex or gemini", name)
}

// A Hook answers payloads.
type Hook struct {
	Host Host
	// Approve also passes on the gate's approvals.
	Approve bool
	// Options are the gate's. The payload gives the folder, the mode and the run.
	Options callgate.Options
}

// An answer is what the host is told. With no behaviour, the host decides.
type answer struct {
	behavior callgate.Behavior
	reason   string
	// notice is for the user.
	notice string
}

// Answer returns what to print for a payload. It cannot fail, since a host runs the call when its hook does.
func (h Hook) Answer(ctx context.Context, data []byte) (reply string) {
	var payload effect.Input
	defer func() {
		if p := recover(); p != nil {
			reply = h.reply(payload, trouble(fmt.Errorf("panic: %v", p)))
		}
	}()
	dec := json.NewDecoder(bytes.NewReader(bytes.TrimPrefix(data, []byte("\uFEFF"))))
	dec.UseNumber()
	if err := dec.Decode(&payload); err != nil {
		return h.Refuse(fmt.Errorf("the payload is not a JSON object: %w", err))
	}
	if event := payload.String("hook_event_name"); event != "" && event != h.Host.Event() && (event != permissionRequest || h.Host == Gemini) {
		if event == Claude.Event() || event == Gemini.Event() {
			return `{"decision":"block","reason":"callgate: the hook is set up for another host: run callgate hook install"}`
		}
		return "" // it is set up for an event that decides nothing
	}
	a, err := h.decide(ctx, payload)
	if err != nil {
		a = trouble(err)
	}
	return h.reply(payload, a)
}

// Refuse returns what to print when the call cannot be judged at all.
func (h Hook) Refuse(err error) string { return h.reply(nil, trouble(err)) }

func trouble(err error) answer {
	return answer{behavior: callgate.Ask, reason: "this call cannot be judged: " + err.Error()}
}

func (h Hook) decide(ctx context.Context, payload effect.Input) (a answer, _ error) {
	cwd, err := filepath.Abs(payload.String("cwd"))
	if err != nil {
		return a, err
	}
	cwd = filepath.ToSlash(cwd)
	calls, err := h.Host.calls(payload, cwd)
	if err != nil {
		return a, err
	}
	opts := h.Options
	opts.Dir, opts.SessionID, opts.NoCommandHooks, opts.ToolEffects = h.projectDir(cwd), payload.String("session_id"), true, h.Host.toolEffects()
	// A mode that is absent or new is taken for the one that approves the least unasked.
	opts.PermissionMode, _ = effect.ParseMode(payload.String("permission_mode"))
	opts.PermissionMode = cmp.Or(opts.PermissionMode, callgate.Default)
	log := &lenient{Handler: opts.Log}
	if opts.Log != nil {
		opts.Log = log
	}
	gate, err := callgate.New(opts)
	if id := payload.String("agent_id"); err == nil && id != "" {
		gate, err = gate.Child(callgate.Subagent{ID: id, Type: payload.String("agent_type")})
	}
	if err != nil {
		return a, err
	}
	order := []callgate.Behavior{callgate.Allow, "", callgate.Ask, callgate.Deny}
	for i, call := range calls {
		if next := h.relay(call, gate.Check(ctx, call)); i == 0 || slices.Index(order, next.behavior) > slices.Index(order, a.behavior) {
			a = next
		}
	}
	if log.err != nil {
		a.notice = "callgate cannot write its log: " + log.err.Error()
	}
	return a, nil
}

// relay returns as much of a decision as is the hook's to say.
func (h Hook) relay(call callgate.Call, d callgate.Decision) answer {
	a := answer{behavior: d.Behavior, reason: d.Reason}
	if d.Rule != nil {
		a.reason += ": " + d.Rule.String()
	}
	_, known := builtin.Lookup(call.Tool)
	switch {
	case d.Allowed() && h.Approve && d.Mode != callgate.BypassPermissions:
	case d.Step == callgate.StepError:
		a = trouble(errors.New(d.Reason))
	case d.Step == callgate.StepFloor && builtin.NeedsPerson(call): // the host puts such questions itself
		return answer{}
	case d.Step == callgate.StepPlan && (!known || call.Tool == "Skill"): // only the host knows if the tool is read-only
		return answer{}
	case d.Step != callgate.StepDenyRule && d.Step != callgate.StepAskRule && d.Step != callgate.StepFloor && d.Step != callgate.StepPlan:
		return answer{}
	case d.Behavior == callgate.Deny && d.Rule != nil:
		a.reason = d.Message + " (" + d.Rule.Position.String() + ")"
	case d.Behavior == callgate.Deny:
		a.reason = d.Message
	case d.Matched != "" && len(d.Matched) < 200:
		a.reason = "`" + d.Matched + "`: " + a.reason
	}
	return a
}

// projectDir returns the folder whose settings apply, which may be above the one that the agent is in.
func (h Hook) projectDir(cwd string) string {
	if dir := os.Getenv("CLAUDE_PROJECT_DIR"); h.Host == Claude && paths.IsAbs(dir) {
		return dir
	}
	home, _ := os.UserHomeDir()
	if dir := settings.ProjectOf(cwd, home); dir != "" {
		return dir
	}
	if root := paths.GitRoot(cwd); root != "" && root != home {
		return root
	}
	return cwd
}

// A lenient log notes its failure and carries on: the user is told, and their agent keeps working.
type lenient struct {
	slog.Handler
	err error
}

func (l *lenient) Handle(ctx context.Context, r slog.Record) error {
	l.err = cmp.Or(l.Handler.Handle(ctx, r), l.err)
	return nil
}
