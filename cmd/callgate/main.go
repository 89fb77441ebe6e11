// Callgate decides what an AI agent may do.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/callgate/callgate/internal/version"
)

func main() { os.Exit(run()) }

// exitStatus ends the program with a status and no message.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "callgate",
		Short:         "Decide what an AI agent may do, by the settings that you already have",
		Version:       version.String(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w (see '%s --help')", err, cmd.CommandPath())
	})
	root.AddCommand(checkCommand(), runCommand(), trustCommand(), hookCommand(), doctorCommand(), logCommand(), replayCommand(), suggestCommand(),
		lintCommand(), explainCommand(), testCommand(), diffCommand(), initCommand(), mcpCommand(), execCommand())
	root.SetVersionTemplate("callgate {{.Version}}\n")
	return root
}

func run() int {
	root := rootCommand()
	if len(os.Args) > 1 && strings.HasPrefix(os.Args[1], cobra.ShellCompRequestCmd) {
		completeChoices(root)
	} else {
		root.SetArgs(spreadLists(orRun(os.Args[1:])))
	}

	err := root.Execute()
	if errors.Is(err, errSignalled) {
		complain(err)
		return 130
	}
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	if err != nil {
		complain(err)
		return 1
	}
	return 0
}

var errSignalled = errors.New("interrupted")

// untilSignalled returns a context that ends at Ctrl-C, for work whose child processes must be ended first.
func untilSignalled(parent context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(parent)
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	go func() {
		for s := range signals {
			if s != syscall.SIGPIPE { // caught only so that a closed output is an error, not a sudden end
				cancel(errSignalled)
			}
		}
	}()
	return ctx, func() {
		signal.Stop(signals)
		close(signals)
	}
}
