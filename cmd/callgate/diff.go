package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/callgate/callgate"
	"github.com/callgate/callgate/internal/paths"
	"github.com/callgate/callgate/internal/review"
	"github.com/callgate/callgate/internal/settings"
)

func diffCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "diff [flags] OLD [NEW]",
		Short: "Show what a change of policy allows or refuses",
		Long: `Show what a change of policy allows or refuses.

OLD and NEW are files, git revisions, or REVISION:PATH. A revision stands for its
.claude/settings.json and .claude/settings.local.json, and no NEW for those as they are now.
The exit status is 2 if the policy is wider, or cannot be shown not to be.`,
		Example: "  callgate diff origin/main\n  callgate diff old.json new.json",
		Args:    cobra.RangeArgs(1, 2),
	}
	asJSON := cmd.Flags().Bool("json", false, "print each change as a line of JSON")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		var changes []review.Change
		for _, pair := range diffPairs(args) {
			before, err := openEdition(cmd.Context(), pair[0])
			if err != nil {
				return err
			}
			after, err := openEdition(cmd.Context(), pair[1])
			if err != nil {
				return err
			}
			changes = append(changes, review.Diff(before, after)...)
		}
		if *asJSON {
			if err := printJSON(changes); err != nil {
				return err
			}
		} else {
			printDiff(changes, styleFor(os.Stdout))
		}
		if slices.ContainsFunc(changes, func(c review.Change) bool { return c.Wider }) {
			return exitStatus(2)
		}
		return nil
	}
	return cmd
}

// An edition is a settings file, on disk or in a revision.
type edition struct {
	revision, file string
	// optional is set if the file may be absent.
	optional bool
}

// diffPairs returns the files to compare.
func diffPairs(args []string) (pairs [][2]edition) {
	var sides [2]edition
	for i, arg := range args {
		if paths.Exists(arg) && !paths.IsDir(arg) || strings.HasSuffix(arg, ".json") && !strings.Contains(arg, ":") {
			sides[i].file = arg
		} else {
			sides[i].revision, sides[i].file, _ = strings.Cut(arg, ":")
		}
	}
	files := []string{cmp.Or(sides[0].file, sides[1].file)}
	if files[0] == "" {
		files = []string{".claude/settings.json"}
		// A local file is compared only if it is in git, where it binds everyone.
		if local := ".claude/settings.local.json"; len(args) == 2 || exec.Command("git", "ls-files", "--error-unmatch", local).Run() == nil {
			files = append(files, local)
		}
	} else if len(args) == 1 && sides[0].revision == "" {
		files[0] = ".claude/settings.json"
	}
	for _, file := range files {
		pair := sides
		for i, v := range pair {
			pair[i].file, pair[i].optional = cmp.Or(v.file, file), v.file == ""
		}
		pairs = append(pairs, pair)
	}
	return pairs
}

func openEdition(ctx context.Context, v edition) (*review.Subject, error) {
	var text string
	var err error
	switch {
	case v.revision != "":
		text, err = v.fromGit(ctx)
	case paths.Exists(v.file) || !v.optional:
		text, err = settings.ReadText(v.file)
	}
	if err != nil {
		return nil, err
	}
	return review.OpenText(strings.TrimPrefix(v.revision+":"+v.file, ":"), text, ".", callgate.Options{})
}

func (v edition) fromGit(ctx context.Context) (string, error) {
	git := func(args ...string) (string, error) {
		out, err := exec.CommandContext(ctx, "git", args...).Output()
		return string(out), err
	}
	commit, err := git("rev-parse", "--verify", "--quiet", "--end-of-options", v.revision+"^{commit}")
	if err != nil {
		return "", fmt.Errorf("%s is neither a file nor a git revision", v.revision)
	}
	// With --batch, git follows the links within the revision, and says if the file is missing.
	cmd := exec.CommandContext(ctx, "git", "cat-file", "--batch", "--follow-symlinks")
	prefix, _ := git("rev-parse", "--show-prefix") // it has just worked
	cmd.Stdin = strings.NewReader(strings.TrimSpace(commit) + ":" + strings.TrimSpace(prefix) + strings.TrimPrefix(v.file, "./") + "\n")
	out, err := cmd.Output()
	switch head, text, _ := strings.Cut(string(out), "\n"); {
	case err == nil && strings.Contains(head, " blob "):
		return text, nil
	case err == nil && strings.HasSuffix(head, " missing") && v.optional:
		return "", nil
	}
	return "", fmt.Errorf("%s has no file %s", v.revision, v.file)
}

func printDiff(changes []review.Change, s style) {
	var b strings.Builder
	wider := 0
	for _, c := range changes {
		label := s.paint(green, "narrower")
		if c.Wider {
			label, wider = s.paint(red, "wider   "), wider+1
		}
		fmt.Fprintf(&b, "%s  %s\n", label, visible(c.What))
		if c.Example != nil {
			fmt.Fprintf(&b, "          %s\n", s.example(c.Example, c.Was))
		} else if c.Wider {
			fmt.Fprintf(&b, "          %s\n", s.paint(dim, "this cannot be shown to be no wider, so it counts as wider"))
		}
	}
	if wider == 0 {
		fmt.Println(b.String() + "The new policy is no wider.")
	} else {
		fmt.Printf("%sThe new policy is wider in %s.\n", &b, plural(wider, "way", "ways"))
	}
}
