package wire

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/callgate/callgate"
	"github.com/callgate/callgate/agent"
	"github.com/callgate/callgate/hook"
	"github.com/callgate/callgate/model"
)

// A Launch is what the command line says.
type Launch struct {
	Options agent.Options
	// HostAnswers is set if the host has a permission callback, and MayBypass if it may change to bypass mode.
	HostAnswers, MayBypass bool
	Warn                   func([]string)
}

type server struct {
	*host
	Launch
	session *agent.Session
	prompts []model.Content
	// stop is set while a prompt is being answered.
	stop context.CancelCauseFunc
}

// Serve is the Agent SDK's executable, until the host closes its side and every
// prompt is answered. It returns the last result.
func Serve(ctx context.Context, in io.Reader, out io.Writer, launch Launch) (last agent.Result, err error) {
	s := &server{host: listen(in, out), Launch: launch}
	s.MayBypass = s.MayBypass || s.Options.PermissionMode == callgate.BypassPermissions
	results := make(chan agent.Result, 1)
	defer func() {
		if s.stop != nil {
			s.stop(agent.ErrInterrupted)
			<-results
		}
		if s.session != nil {
			s.session.Close()
		}
	}()
	for inbox := s.inbox; err == nil && (inbox != nil || s.stop != nil); {
		select {
		case l, open := <-inbox:
			if open {
				err = s.handle(ctx, l)
			} else {
				inbox, err = nil, s.err
			}
		case last = <-results:
			s.stop(nil)
			s.stop = nil
		case <-ctx.Done():
			err = context.Cause(ctx)
		}
		if err == nil && s.stop == nil && len(s.prompts) > 0 {
			turn, stop := context.WithCancelCause(ctx)
			prompt := s.prompts[0]
			s.prompts, s.stop = s.prompts[1:], stop
			go func() { results <- s.answer(turn, prompt) }()
		}
	}
	return last, err
}

func (s *server) answer(ctx context.Context, prompt model.Content) (result agent.Result) {
	for m, err := range s.session.SendContent(ctx, prompt) {
		if m == nil { // the host waits for a result all the same
			m = agent.Result{Err: err}
		}
		result, _ = m.(agent.Result)
		if err := s.Write(m); err != nil {
			return agent.Result{Err: err}
		}
	}
	return result
}

func (s *server) handle(ctx context.Context, l line) error {
	switch l.Type {
	case "user":
		if len(s.prompts) == maxWaiting {
			return fmt.Errorf("more than %d prompts are waiting", maxWaiting)
		}
		if s.prompts = append(s.prompts, l.Message.Content); s.session == nil {
			return s.start(ctx, controlRequest{})
		}
	case "control_request":
		body, err := s.control(ctx, l.Request)
		if writeErr := s.reply(l.ID, body, err); s.session != nil {
			return writeErr
		}
		return err // nothing may run without what the host meant to set up
	}
	return nil
}

type controlRequest struct {
	Subtype string
	Mode    callgate.Mode

	Hooks map[hook.Event][]struct {
		Matcher         string
		HookCallbackIDs []string
		Timeout         float64
		OnFailure       hook.OnFailure
	}
	SDKMCPServers      []string
	Agents             map[string]agent.Definition
	SystemPrompt       texts
	AppendSystemPrompt string
	JSONSchema         json.RawMessage
	ToolAliases        map[string]string
}

// texts is a string or a list of them.
type texts []string

func (t *texts) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		data = slices.Concat([]byte("["), data, []byte("]"))
	}
	return json.Unmarshal(data, (*[]string)(t))
}

func (s *server) control(ctx context.Context, data json.RawMessage) (object, error) {
	var r controlRequest
	if err := json.Unmarshal(data, &r); err != nil {
		return nil, fmt.Errorf("the control request cannot be read: %w", err)
	}
	switch {
	case r.Subtype == "initialize" && s.session != nil:
		return nil, errors.New("the session has begun already")
	case r.Subtype == "initialize":
		return object{"commands": []object{}, "agents": []object{}, "models": []object{}, "account": object{}, "hooks_applied": true, "hook_on_failure_supported": true}, s.start(ctx, r)
	case s.session == nil:
		return nil, errors.New("initialize must come first")
	case r.Subtype == "interrupt":
		if s.stop != nil {
			s.stop(agent.ErrInterrupted)
		}
		return object{}, nil
	case r.Subtype != "set_permission_mode":
		return nil, fmt.Errorf("callgate does not support the control request %q", r.Subtype)
	case r.Mode == callgate.BypassPermissions && !s.MayBypass:
		return nil, errors.New("bypassPermissions was not enabled at launch, with allowDangerouslySkipPermissions")
	}
	if err := s.session.SetMode(r.Mode); err != nil {
		return nil, err
	}
	mode := s.session.Gate().Mode()
	return object{"mode": mode}, s.write(object{"type": "system", "subtype": "status", "status": nil, "permissionMode": mode})
}

func (s *server) start(ctx context.Context, r controlRequest) (err error) {
	opts := s.Options
	if len(r.JSONSchema) > 0 && string(r.JSONSchema) != "null" {
		return errors.New("callgate does not support outputFormat")
	}
	if len(r.ToolAliases) > 0 { // they may send Bash to a sandbox
		return errors.New("callgate does not support toolAliases")
	}
	if opts.Hooks, err = s.hooks(r); err != nil {
		return err
	}
	if s.HostAnswers {
		opts.Prompter = s.ask
	}
	opts.SystemPrompt, opts.AppendSystemPrompt = cmp.Or(strings.Join(r.SystemPrompt, "\n\n"), opts.SystemPrompt), cmp.Or(r.AppendSystemPrompt, opts.AppendSystemPrompt)
	opts.Agents, opts.MCPServers = r.Agents, map[string]agent.MCPServer{}
	for name, config := range s.Options.MCPServers {
		if opts.MCPServers[name] = config; config.Type == "sdk" {
			r.SDKMCPServers = append(r.SDKMCPServers, name)
		}
	}
	for _, name := range r.SDKMCPServers {
		opts.MCPServers[name] = agent.MCPServer{Transport: s.hosted(name)}
	}
	if s.session, err = agent.New(ctx, opts); err == nil {
		s.Warn(s.session.Warnings())
	}
	return err
}

func (s *server) hooks(r controlRequest) (list []hook.Hook, _ error) {
	for _, event := range slices.Sorted(maps.Keys(r.Hooks)) {
		switch event {
		case hook.PreToolUse, hook.PermissionRequest, hook.PermissionDenied, hook.PostToolUse, hook.PostToolUseFailure:
		case "SessionStart", "SessionEnd", "Notification", "Stop", "SubagentStart", "SubagentStop", "PreCompact", "PostCompact":
			s.Warn([]string{"callgate does not run " + string(event) + " hooks"})
			continue
		default: // it may be there to stop something
			return nil, fmt.Errorf("callgate does not support %s hooks", event)
		}
		for _, m := range r.Hooks[event] {
			for _, id := range m.HookCallbackIDs {
				list = append(list, hook.Hook{Event: event, Matcher: m.Matcher, Name: id, Func: s.hookFunc(id),
					Timeout: time.Duration(m.Timeout * float64(time.Second)), OnFailure: m.OnFailure})
			}
		}
	}
	return list, nil
}
