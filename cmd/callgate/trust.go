package main

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/callgate/callgate/effect"
	"github.com/callgate/callgate/internal/paths"
	"github.com/callgate/callgate/internal/settings"
)

func trustCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "trust [flags] [FOLDER]",
		Short: "Show what a folder's settings would grant, and trust it",
		Long: `Show what a folder's settings would grant, and record it as trusted.

Until then, only its deny and ask rules, its locks and the modes plan and dontAsk
apply. Trust covers the whole repository, and later changes to its settings.
On a terminal you are asked to confirm.`,
		Args: cobra.MaximumNArgs(1),
	}
	yes := cmd.Flags().BoolP("yes", "y", false, "do not ask to confirm")
	dryRun := cmd.Flags().BoolP("dry-run", "n", false, "only show what would be granted")
	revoke := cmd.Flags().Bool("revoke", false, "withdraw trust")
	cmd.MarkFlagsMutuallyExclusive("dry-run", "revoke")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		places := localPlaces(append(args, ".")[0])
		if !paths.IsDir(places.Dir) {
			return fmt.Errorf("%s is not a folder", places.Dir)
		}
		if *revoke {
			return revokeTrust(places)
		}
		if err := showGrants(places); err != nil || *dryRun {
			return err
		}
		if !*yes && isTerminal(os.Stdin) && !confirm("Trust this folder?") {
			return errors.New("the folder is not trusted")
		}
		if err := places.SetTrust(true); err != nil {
			return err
		}
		fmt.Printf("Trusted. To undo this, run: callgate trust --revoke\n")
		return nil
	}
	return cmd
}

func showGrants(places settings.Places) error {
	files, err := places.Load([]effect.Source{effect.ProjectSettings, effect.LocalSettings})
	if err != nil {
		return err
	}
	files = slices.DeleteFunc(files, func(f *settings.File) bool { return !f.InFolder() || len(grants(f)) == 0 })
	if len(files) == 0 {
		fmt.Printf("The settings of %s grant nothing at present.\n", visible(places.TrustKey()))
		return nil
	}
	fmt.Printf("Trusting %s grants:\n", visible(places.TrustKey()))
	for _, f := range files {
		fmt.Printf("\n%s\n", visible(shortPath(f.Name)))
		for _, grant := range grants(f) {
			fmt.Printf("  %-10s %s\n", grant[0], visible(grant[1]))
		}
	}
	fmt.Println()
	return nil
}

// grants lists all that trust adds to a file's effect, each with a label.
func grants(f *settings.File) (list [][2]string) {
	add := func(label string, values ...string) {
		for _, value := range values {
			if value != "" {
				list = append(list, [2]string{label, value})
			}
		}
	}
	for _, r := range f.Rules {
		if r.Behavior == effect.Allow {
			add("allow", r.Text)
		}
	}
	for _, h := range f.Hooks {
		if h.Unusable == "" {
			add("hook", fmt.Sprintf("%s runs: %s", h.Event, strings.Join(append([]string{h.Command}, h.Args...), " ")))
		}
	}
	for _, e := range f.Sandbox {
		if e.Loosens() {
			add("sandbox", e.Key+": "+e.Value)
		}
	}
	add("directory", f.Directories...)
	add("plans", f.Plans)
	add("variable", f.Env...)
	if f.Mode == effect.AcceptEdits {
		add("mode", string(f.Mode))
	}
	if f.DisableHooks != nil && *f.DisableHooks {
		add("hooks", "all turned off, your own included")
	}
	return list
}

func revokeTrust(places settings.Places) error {
	if err := places.SetTrust(false); err != nil {
		return err
	}
	if record, _ := places.Trusted(); record == places.TrustFile() {
		return fmt.Errorf("a folder above this one is trusted: see %s", record)
	} else if record != "" {
		return fmt.Errorf("the folder is still trusted by %s, which callgate does not change", record)
	}
	fmt.Printf("%s is not trusted.\n", visible(places.TrustKey()))
	return nil
}

func confirm(question string) bool {
	fmt.Fprintf(os.Stderr, "%s [y/N] ", question)
	answer, _ := bufio.NewReader(os.Stdin).ReadString('\n') // no answer is a no
	return slices.Contains([]string{"y", "yes"}, strings.ToLower(strings.TrimSpace(answer)))
}
