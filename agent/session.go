package agent

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"iter"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/callgate/callgate"
	"github.com/callgate/callgate/agent/tools"
	"github.com/callgate/callgate/auto"
	"github.com/callgate/callgate/effect"
	"github.com/callgate/callgate/internal/builtin"
	"github.com/callgate/callgate/internal/proc"
	"github.com/callgate/callgate/model"
)

// A Session is a conversation with an agent. It answers one prompt at a time;
// its other methods may be called from any goroutine.
type Session struct {
	opts     Options
	gate     *callgate.Gate
	main     *thread
	tools    []tools.Tool
	agents   map[string]Definition
	servers  []*server
	warnings []string
	stopBash func()
	// judge is told of the conversation in every mode, as the mode may change.
	judge *auto.Classifier

	mu sync.Mutex
	// cancel is set while a prompt is being answered, and done is closed when that ends.
	cancel context.CancelCauseFunc
	done   chan struct{}
	closed bool
}

// New builds the gate and starts the MCP servers, within ctx. Close the session when you are done.
func New(ctx context.Context, opts Options) (_ *Session, err error) {
	opts.SessionID = cmp.Or(opts.SessionID, newID())
	opts.Model, opts.MaxTokens, opts.MaxDepth = model.Name(opts.Model), cmp.Or(opts.MaxTokens, 32_000), cmp.Or(opts.MaxDepth, 3)
	if opts.MaxTurns < 0 || opts.MaxTokens < 0 {
		return nil, errors.New("a limit on turns or tokens cannot be negative")
	}
	if opts.ToolEffects, err = declaredEffects(opts); err != nil {
		return nil, err
	}
	opts.SandboxesBash = true
	s := &Session{opts: opts}
	if s.judge, _ = opts.Classifier.(*auto.Classifier); s.judge == nil {
		s.judge = new(auto.Classifier)
	}
	if opts.Classifier == nil {
		opts.Classifier = s.judge
	}
	if s.gate, err = callgate.New(opts.Options); err != nil {
		return nil, err
	}
	if s.opts.Provider == nil {
		if s.opts.Provider, err = providerFrom(opts.Env); err != nil {
			return nil, err
		}
	}
	if s.judge.Provider == nil {
		s.judge.Provider = s.opts.Provider
	}
	if s.judge.Rules == nil {
		s.judge.Rules = s.gate.AutoRules
	}
	for _, w := range s.gate.Warnings() {
		s.warn(w)
	}
	s.loadAgents()
	s.chooseTools()
	if err := s.checkSandbox(); err != nil {
		return nil, err
	}
	if err := s.startServers(ctx); err != nil {
		s.Close()
		return nil, err
	}
	s.main = &thread{Session: s, gate: s.gate, model: opts.Model, maxTurns: opts.MaxTurns, system: s.systemPrompt(cmp.Or(opts.SystemPrompt, defaultPrompt), opts.AppendSystemPrompt)}
	return s, nil
}

// providerFrom goes by the process's environment or the given one. That of the settings could send the key elsewhere.
func providerFrom(env []string) (model.Model, error) {
	if env == nil {
		env = os.Environ()
	}
	key, _ := proc.Getenv(env, "ANTHROPIC_API_KEY")
	url, _ := proc.Getenv(env, "ANTHROPIC_BASE_URL")
	return model.Anthropic(key, url)
}

// newID returns a random UUID.
func newID() string {
	var b [16]byte
	_, _ = rand.Read(b[:]) // it never fails
	b[6], b[8] = b[6]&0x0f|0x40, b[8]&0x3f|0x80
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
}

// validName reports whether the Messages API takes a tool of this name.
func validName(name string) bool {
	ok, _ := regexp.MatchString(`^[\w-]{1,128}$`, name) // the pattern is valid
	return ok
}

func declaredEffects(opts Options) (map[string]func(callgate.Input) ([]effect.Effect, error), error) {
	declared := map[string]func(callgate.Input) ([]effect.Effect, error){}
	maps.Copy(declared, opts.ToolEffects)
	for i, t := range opts.CustomTools {
		_, taken := builtin.Lookup(t.Name)
		switch {
		case !validName(t.Name) || t.Run == nil:
			return nil, fmt.Errorf("the tool %q needs a Run, and a name of letters, digits, _ and -", t.Name)
		case taken || slices.ContainsFunc(opts.CustomTools[:i], func(other tools.Tool) bool { return other.Name == t.Name }):
			return nil, fmt.Errorf("the name %q is another tool's", t.Name)
		case t.Effects != nil:
			declared[t.Name] = t.Effects
		}
	}
	return declared, nil
}

func (s *Session) chooseTools() {
	s.tools, s.stopBash = tools.Builtin()
	s.tools = append(s.tools, s.agentTool(), exitPlanTool)
	if s.opts.Tools != nil {
		var chosen []string
		for _, name := range s.opts.Tools {
			t, known := builtin.Lookup(strings.TrimSpace(name))
			if !known {
				s.warn(fmt.Errorf("%q is not a built-in tool, and is left out", name))
				continue
			}
			chosen = append(chosen, t.Name)
		}
		s.tools = slices.DeleteFunc(s.tools, func(t tools.Tool) bool { return !slices.Contains(chosen, t.Name) })
	}
	s.tools = append(s.tools, s.opts.CustomTools...)
}

func (s *Session) warn(err error) { s.warnings = append(s.warnings, err.Error()) }

// Warnings returns what was skipped in the settings, the subagents and the MCP servers.
func (s *Session) Warnings() []string { return slices.Clone(s.warnings) }

// Gate returns the session's gate.
func (s *Session) Gate() *callgate.Gate { return s.gate }

// SetMode changes the permission mode, from the next call on.
func (s *Session) SetMode(mode callgate.Mode) error { return s.gate.SetMode(mode) }

// Interrupt ends the present turn, if there is one, with [ErrInterrupted]. The session can go on.
func (s *Session) Interrupt() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.cancel != nil {
		s.cancel(ErrInterrupted)
	}
}

// Close interrupts the session, and ends the processes that it has started.
func (s *Session) Close() {
	s.mu.Lock()
	done, again := s.done, s.closed
	s.closed = true
	s.mu.Unlock()
	if s.Interrupt(); done != nil {
		<-done
	}
	if again {
		return
	}
	s.stopBash()
	var wg sync.WaitGroup
	for _, server := range s.servers {
		wg.Go(server.stop)
	}
	wg.Wait()
}

// Send puts a prompt to the agent, and yields as [Query] does. The agent waits
// while the loop's body runs, and leaving the loop interrupts it.
func (s *Session) Send(ctx context.Context, prompt string) iter.Seq2[Message, error] {
	return s.SendContent(ctx, model.Text(prompt))
}

// SendContent is [Session.Send] for a prompt that may hold images.
func (s *Session) SendContent(ctx context.Context, prompt model.Content) iter.Seq2[Message, error] {
	return func(yield func(Message, error) bool) {
		if !slices.ContainsFunc(prompt, func(b model.Block) bool { return b.Type != model.TextBlock || strings.TrimSpace(b.Text) != "" }) {
			yield(nil, errors.New("the prompt is empty"))
			return
		}
		ctx, cancel := context.WithCancelCause(ctx)
		done, err := s.begin(cancel)
		if err != nil {
			cancel(err)
			yield(nil, err)
			return
		}
		r := &run{cancel: cancel, messages: make(chan delivery), ended: ctx.Done()}
		go func() {
			defer close(done)
			defer s.begin(nil) //nolint:errcheck // ending cannot fail
			start := time.Now()
			r.emit(s.init())
			s.judge.UserSaid(prompt.String())
			last, turns, err := s.main.answer(ctx, r, prompt)
			r.result.Text, r.result.StopReason, r.result.Turns, r.result.Err, r.result.Duration = last.Content.String(), last.StopReason, turns, err, time.Since(start)
		}()
		r.deliver(done, yield)
	}
}

// begin marks a prompt as being answered or, given nil, as answered.
func (s *Session) begin(cancel context.CancelCauseFunc) (done chan struct{}, _ error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case cancel == nil:
	case s.closed:
		return nil, errors.New("the session is closed")
	case s.cancel != nil:
		return nil, errors.New("the session is still answering another prompt")
	default:
		s.done = make(chan struct{})
	}
	s.cancel = cancel
	return s.done, nil
}

func (s *Session) init() Init {
	m := Init{SessionID: s.opts.SessionID, Model: s.opts.Model, Dir: s.gate.Workspace().Dir, Mode: s.gate.Mode(), Tools: []string{}}
	for _, t := range s.main.offered() {
		m.Tools = append(m.Tools, t.Name)
	}
	for _, server := range s.servers {
		m.MCPServers = append(m.MCPServers, server.name)
	}
	return m
}
