package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/callgate/callgate"
	"github.com/callgate/callgate/internal/host"
	"github.com/callgate/callgate/internal/settings"
	"github.com/callgate/callgate/internal/shell"
)

func hookCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "hook", Short: "Put callgate-hook in front of Claude Code, Codex CLI or Gemini CLI", Args: cobra.NoArgs}
	name := cmd.PersistentFlags().String("host", "claude", "the `agent`: claude, codex or gemini")
	project := cmd.PersistentFlags().Bool("project", false, "change this project's file, not your own")
	install := &cobra.Command{Use: "install", Short: "Have the agent put each call to callgate first", Args: cobra.NoArgs}
	approve := install.Flags().Bool("approve", false, "also approve what your rules and the read-only set approve, for fewer prompts")
	install.RunE = func(*cobra.Command, []string) error {
		h, err := host.Parse(*name)
		if err != nil {
			return err
		}
		if _, err := callgate.New(callgate.Options{ManagedDir: managedDir}); err != nil {
			return fmt.Errorf("%w\nMend this first: with settings that do not load, the hook stops every call", err)
		}
		program, err := hookProgram(*project)
		if err != nil {
			return err
		}
		// A project's file also reaches people who have not installed callgate.
		how := host.Installation{Command: shell.Quote(program), Approves: *approve, Blocks: !*project}
		if h != host.Claude {
			how.Command += " --host " + string(h)
		}
		if *approve {
			how.Command += " --approve"
		}
		if err := changeHook(h, *project, how); err != nil {
			return err
		}
		if h == host.Codex {
			fmt.Println("Codex runs a new hook only once you have approved it under /hooks.")
		}
		return nil
	}
	cmd.AddCommand(install, &cobra.Command{Use: "uninstall", Short: "Take the hook out again", Args: cobra.NoArgs, RunE: func(*cobra.Command, []string) error {
		h, err := host.Parse(*name)
		if err != nil {
			return err
		}
		return changeHook(h, *project, host.Installation{})
	}})
	return cmd
}

// hookProgram returns how to name callgate-hook: by its path, unless the name is to be shared and is on PATH.
func hookProgram(shared bool) (string, error) {
	const name = "callgate-hook"
	onPath, err := exec.LookPath(name)
	if err == nil && shared {
		return name, nil
	}
	self, _ := os.Executable() // without it, PATH alone is searched
	if beside, err := exec.LookPath(filepath.Join(filepath.Dir(self), name)); err == nil && filepath.IsAbs(beside) {
		return beside, nil
	}
	if err != nil {
		return "", errors.New("callgate-hook is neither beside this program nor on PATH: install both with `go install ./cmd/...`")
	}
	return filepath.Abs(onPath)
}

func changeHook(h host.Host, project bool, how host.Installation) error {
	file := h.File(localPlaces("."), project)
	if file == "" {
		return errors.New("there is no home folder")
	}
	before, _ := settings.ReadText(file) // it may not exist yet
	if err := h.Install(file, how); err != nil {
		return err
	}
	after, _ := settings.ReadText(file)
	if after == before {
		fmt.Printf("%s needs no change.\n", visible(shortPath(file)))
		return nil
	}
	fmt.Printf("Changed %s:\n%s", visible(shortPath(file)), styleFor(os.Stdout).diff(before, after))
	return nil
}
