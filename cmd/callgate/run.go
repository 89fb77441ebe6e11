package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/callgate/callgate/agent"
	"github.com/callgate/callgate/audit"
	"github.com/callgate/callgate/internal/proc"
	"github.com/callgate/callgate/internal/wire"
	"github.com/callgate/callgate/policy"
)

// maxPrompt is the most that the Messages API takes in a request.
const maxPrompt = 32 << 20

type runFlags struct {
	*gateFlags
	sdk                        sdkFlags
	agent                      agent.Options
	tools, mcpConfigs          []string
	format                     string
	print, failOnDenial, noLog bool
}

func runCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run [flags] [PROMPT]",
		Short: "Run an agent under the gate",
		Long: `Run an agent on Anthropic's Messages API, with ANTHROPIC_API_KEY. No tool runs except through the gate.

On a terminal you are asked about calls that no rule settles. With -p, or with no
terminal, those are denied. Standard input, if it is not a terminal, is added to the prompt.

The exit status is 0 if the agent finished, 1 for an error, 2 for a denial with
--fail-on-denial, and 130 if it was interrupted.`,
		Example: `  callgate run 'Fix the failing test'
  callgate run --permission-mode plan 'Which dependencies are unused?'
  git diff | callgate run -p --permission-mode dontAsk --allowedTools Read,Grep,Glob 'Review this change'`,
	}
	f := &runFlags{gateFlags: addGateFlags(cmd)}
	set := cmd.Flags()
	set.BoolVarP(&f.print, "print", "p", false, "ask nobody, and print only the answer")
	set.StringVar(&f.agent.Model, "model", "", "the model's `name`, or sonnet (the default), opus, haiku or fable")
	set.IntVar(&f.agent.MaxTurns, "max-turns", 0, "stop after `n` replies of the model")
	set.StringArrayVar(&f.tools, "tools", nil, "the built-in `tools` to offer; \"\" for none")
	set.StringArrayVar(&f.mcpConfigs, "mcp-config", nil, "a `file` of MCP servers, or its JSON")
	set.BoolVar(&f.agent.StrictMCPConfig, "strict-mcp-config", false, "ignore .mcp.json")
	set.StringVar(&f.agent.SystemPrompt, "system-prompt", "", "`text` to replace the system prompt")
	set.StringVar(&f.agent.AppendSystemPrompt, "append-system-prompt", "", "`text` to add to the system prompt")
	set.StringVar(&f.format, "output-format", "text", "the `format`: text, json or stream-json")
	set.BoolVar(&f.failOnDenial, "fail-on-denial", false, "exit with status 2 if any call is denied")
	set.BoolVar(&f.noLog, "no-log", false, "keep no log of the decisions")
	f.sdk.add(set)
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return f.run(cmd.Context(), args) }
	return cmd
}

func (f *runFlags) agentOptions() (opts agent.Options, err error) {
	opts = f.agent
	if opts.Options, err = f.options(); err != nil {
		return opts, err
	}
	if list := strings.Join(f.tools, ","); f.tools != nil && list != "default" {
		opts.Tools = append([]string{}, policy.SplitRules(list)...)
	}
	if !f.noLog {
		if opts.Log, err = openLog("callgate"); err != nil {
			return opts, err
		}
	}
	opts.MCPServers = map[string]agent.MCPServer{}
	for _, config := range f.mcpConfigs {
		servers, err := agent.ReadMCPConfig(config, nil)
		if err != nil {
			return opts, err
		}
		maps.Copy(opts.MCPServers, servers)
	}
	return opts, nil
}

func openLog(host string) (slog.Handler, error) {
	dir, _ := audit.DefaultDir() // Writable says what is wrong
	if err := audit.Writable(dir); err != nil {
		return nil, fmt.Errorf("the log cannot be written: %w (set XDG_STATE_HOME, or pass --no-log)", err)
	}
	return audit.NewHandler(dir, host), nil
}

func (f *runFlags) run(ctx context.Context, args []string) error {
	if f.format != "text" && f.format != "json" && f.format != "stream-json" {
		return fmt.Errorf("unknown output format %q: use text, json or stream-json", f.format)
	}
	if err := f.sdk.check(f.format, args); err != nil {
		return err
	}
	ctx, stop := untilSignalled(ctx)
	defer stop()
	opts, err := f.agentOptions()
	if err != nil {
		return err
	}
	proc.HideEnvironment()
	if f.sdk.input == "stream-json" {
		return f.serve(ctx, opts)
	}
	var person *terminal
	if !f.print && isTerminal(os.Stdin) && isTerminal(os.Stderr) {
		person = newTerminal()
		opts.Prompter = person.prompt
	}
	prompt, err := readPrompt(ctx, args)
	if err != nil {
		return err
	}
	if prompt == "" && person == nil {
		return errors.New("no prompt given: try callgate run 'Explain this project'")
	}
	session, err := agent.New(ctx, opts)
	if err != nil {
		return err
	}
	defer session.Close()
	if warn(session.Warnings()); person != nil {
		person.trusted = session.Gate().Trusted
	}
	if prompt != "" {
		return f.answer(ctx, session, prompt, person)
	}
	for { // a conversation
		if prompt, err = person.ask(ctx, "\n> "); errors.Is(err, io.EOF) {
			return nil
		} else if err == nil && prompt != "" {
			err = f.answer(ctx, session, prompt, person)
		}
		if _, denied := errors.AsType[exitStatus](err); ctx.Err() != nil || denied {
			return err
		} else if err != nil {
			complain(err)
		}
	}
}

// readPrompt joins the arguments and whatever is piped in.
func readPrompt(ctx context.Context, args []string) (string, error) {
	prompt := strings.Join(args, " ")
	if isTerminal(os.Stdin) {
		return strings.TrimSpace(prompt), nil
	}
	piped, err := readPiped(ctx, prompt != "")
	if len(piped) > maxPrompt {
		return "", errors.New("standard input is longer than 32 MiB")
	}
	return strings.TrimSpace(prompt + "\n\n" + string(piped)), err
}

func (f *runFlags) answer(ctx context.Context, session *agent.Session, prompt string, person *terminal) error {
	var show func(agent.Message) error
	if f.format == "text" {
		show = newProgress(person, !f.print && isTerminal(os.Stdout)).show
	} else {
		w := wire.NewWriter(os.Stdout)
		w.ResultsOnly, show = f.format == "json", w.Write
	}
	for m, err := range session.Send(ctx, prompt) {
		if writeErr := show(m); writeErr != nil {
			return writeErr
		}
		result, ended := m.(agent.Result)
		if ended && f.format == "text" {
			summarise(result)
		}
		if err != nil {
			return err
		}
		if ended && f.failOnDenial && len(result.Denials) > 0 {
			return exitStatus(2)
		}
	}
	return nil
}

// readPiped reads standard input. If it is optional, a pipe that stays silent
// is given up on: a CI runner may leave one open for ever.
func readPiped(ctx context.Context, optional bool) ([]byte, error) {
	const patience = 3 * time.Second
	var (
		data        []byte
		err         error
		began, done = make(chan struct{}), make(chan struct{})
		silence     <-chan time.Time
	)
	go func() {
		defer close(done)
		in := bufio.NewReader(io.LimitReader(os.Stdin, maxPrompt+1))
		_, _ = in.Peek(1) // an error comes again below
		close(began)
		data, err = io.ReadAll(in)
	}()
	if optional {
		silence = time.After(patience)
	}
	for waiting := began; ; {
		select {
		case <-waiting:
			waiting, silence = nil, nil
		case <-done:
			return data, err
		case <-silence:
			warn([]string{"nothing came on standard input within 3 s, so it is not read"})
			return nil, nil
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}
