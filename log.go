package callgate

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/callgate/callgate/internal/redact"
)

// logVersion is the "v" of a record. docs/log.md gives the format, and package audit reads it.
const logVersion = 1

// log records a decision. What cannot be recorded is not allowed.
func (t *trial) log(ctx context.Context, call Call, d Decision) (logged Decision) {
	handler := t.gate.opts.Log
	if handler == nil || !handler.Enabled(ctx, slog.LevelInfo) {
		return d
	}
	refuse := func(cause any) {
		if logged = d; d.Behavior != Deny {
			logged = t.finish(ctx, failure(fmt.Errorf("the decision cannot be logged: %v", cause)))
		}
	}
	defer func() {
		if p := recover(); p != nil {
			refuse(p)
		}
	}()
	logged = d
	if err := handler.Handle(context.WithoutCancel(ctx), t.record(call, d)); err != nil {
		refuse(err)
	}
	return logged
}

func (t *trial) record(call Call, d Decision) slog.Record {
	attrs := append(make([]slog.Attr, 0, 20), slog.Int("v", logVersion))
	add := func(pairs ...string) {
		for i := 0; i < len(pairs); i += 2 {
			if pairs[i+1] != "" {
				attrs = append(attrs, slog.String(pairs[i], pairs[i+1]))
			}
		}
	}
	add("run", t.gate.opts.SessionID, "agent_id", d.AgentID, "agent_type", d.AgentType, "dir", t.gate.env.Dir, "cwd", call.Dir,
		"mode", string(d.Mode), "id", call.ID, "tool", call.Tool)
	attrs = append(attrs, slog.Any("input", redact.Input(call.Input)))
	if d.Rewritten {
		attrs = append(attrs, slog.Any("rewrite", redact.Input(d.Input)))
	}
	if call.ReadOnly {
		attrs = append(attrs, slog.Bool("read_only", true))
	}
	add("verdict", string(d.Behavior), "step", string(d.Step), "by", t.decider(d), "reason", redact.Text(d.Reason))
	if d.Rule != nil {
		add("rule", redact.Text(d.Rule.Text), "source", string(d.Rule.Source), "at", d.Rule.Position.String())
	}
	r := slog.NewRecord(time.Now().UTC(), slog.LevelInfo, "decision", 0)
	r.AddAttrs(attrs...)
	return r
}

func (t *trial) decider(d Decision) string {
	switch {
	case t.unasked && d.Step == StepPerson:
		return "nobody"
	case t.unasked:
		return "mode"
	}
	switch d.Step {
	case StepDenyRule, StepAskRule, StepAllowRule:
		return "rule"
	case StepPlan, StepBuiltIn, StepNoRule:
		return "mode"
	}
	return string(d.Step)
}
