package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/callgate/callgate"
	"github.com/callgate/callgate/audit"
	"github.com/callgate/callgate/internal/history"
	"github.com/callgate/callgate/internal/paths"
	"github.com/callgate/callgate/internal/redact"
	"github.com/callgate/callgate/internal/review"
	"github.com/callgate/callgate/internal/settings"
)

// historyFlags are the flags of the commands that go over past calls.
type historyFlags struct {
	*gateFlags
	since       since
	all, asJSON bool
	skipped     skips
	count       int
}

func addHistoryFlags(cmd *cobra.Command) *historyFlags {
	f := &historyFlags{gateFlags: addGateFlags(cmd)}
	cmd.Flags().Var(&f.since, "since", "only from this time on: 2h, 7d or a date")
	cmd.Flags().BoolVar(&f.all, "all", false, "every project's history, not only this one's")
	cmd.Flags().BoolVar(&f.asJSON, "json", false, "print each finding as a line of JSON")
	return f
}

// open returns the past calls, and the policy of the flags.
func (f *historyFlags) open(ctx context.Context, files []string) (iter.Seq[history.Past], *history.Judge, error) {
	if _, err := f.gate(); err != nil { // broken settings are an error even with no history
		return nil, nil, err
	}
	opts, _ := f.options()
	places := localPlaces(".")
	// Each project is decided in its own folder, but the flags' paths are from this one.
	if opts.Settings != "" && !settings.IsInline(opts.Settings) {
		opts.Settings = places.Abs(opts.Settings)
	}
	for i, dir := range opts.AdditionalDirectories {
		opts.AdditionalDirectories[i] = places.Abs(dir)
	}
	sources := history.Sources{Files: files, Since: f.since.Time, Transcripts: path.Join(places.Config, "projects")}
	sources.Log, _ = audit.DefaultDir() // with no home there is no log
	if !f.all && len(files) == 0 {
		sources.Within = cmp.Or(paths.GitRoot(places.Dir), places.Dir)
	}
	return func(yield func(history.Past) bool) {
		for p, err := range sources.Calls(ctx) {
			if !f.skipped.note(err) {
				if f.count++; !yield(p) {
					return
				}
			}
		}
		if f.count == 0 && f.skipped.err == nil {
			fmt.Fprintln(os.Stderr, "callgate: no past calls were found; without --all, only this project's are read")
		}
	}, &history.Judge{Options: opts}, nil
}

// pastCall describes a call from a transcript, which nothing has redacted yet.
func pastCall(p history.Past) string { return oneLine(describe(p.Tool, redact.Input(p.Input)), 140) }

func printJSON[T change | suggestion | review.Change](items []T) error {
	enc := json.NewEncoder(os.Stdout)
	enc.SetEscapeHTML(false)
	for _, item := range items {
		if err := enc.Encode(item); err != nil {
			return err
		}
	}
	return nil
}

// A change is past calls that are alike, and would now be decided otherwise.
type change struct {
	Was   callgate.Behavior `json:"was"`
	Now   callgate.Behavior `json:"now"`
	Cause string            `json:"cause"`
	Call  string            `json:"call"`
	Count int               `json:"count"`
}

func replayCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "replay [flags] [FILE...]",
		Short: "Show which past calls a policy would decide differently",
		Long: `Decide past calls again, and show those whose verdict changes. Nothing is run, not even hooks.

The calls come from callgate's log and from Claude Code's transcripts, or from the files
given. The policy is the settings as they are now, with what the flags add.`,
		Example: `  callgate replay --disallowedTools 'Bash(git push *)'
  callgate replay --setting-sources user --settings new-settings.json`,
	}
	f := addHistoryFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, files []string) error {
		calls, judge, err := f.open(cmd.Context(), files)
		if err != nil {
			return err
		}
		present := &history.Judge{Options: callgate.Options{ManagedDir: managedDir, Trust: f.opts.Trust}}
		counts, changed := map[change]int{}, 0
		for p := range calls {
			now, err := judge.Check(cmd.Context(), p)
			if err != nil {
				return err
			}
			if was := formerVerdict(cmd.Context(), present, p); was != now.Behavior {
				counts[change{Was: was, Now: now.Behavior, Cause: redact.Text(cause(now)), Call: pastCall(p)}]++
				changed++
			}
		}
		var changes []change
		for c := range maps.Keys(counts) {
			c.Count = counts[c]
			changes = append(changes, c)
		}
		slices.SortFunc(changes, func(a, b change) int {
			return cmp.Or(cmp.Compare(b.Now, a.Now), cmp.Compare(a.Was, b.Was), cmp.Compare(a.Cause, b.Cause), b.Count-a.Count, cmp.Compare(a.Call, b.Call))
		})
		if f.asJSON {
			return cmp.Or(printJSON(changes), f.skipped.report())
		}
		printChanges(changes, styleFor(os.Stdout))
		fmt.Printf("%d of %s would be decided differently.\n", changed, plural(f.count, "past call", "past calls"))
		return f.skipped.report()
	}
	return cmd
}

// formerVerdict returns the verdict on record. Without one it is that of the
// settings as they are, unless the call is known to have gone against that.
func formerVerdict(ctx context.Context, present *history.Judge, p history.Past) callgate.Behavior {
	if p.Verdict != "" {
		return p.Verdict
	}
	d, err := present.Check(ctx, p)
	if !p.Refused && (err != nil || d.Behavior == callgate.Deny) {
		return callgate.Allow
	}
	return cmp.Or(d.Behavior, callgate.Deny)
}

func printChanges(changes []change, s style) {
	const examples = 5
	for len(changes) > 0 {
		first, n, total := changes[0], 0, 0
		for ; n < len(changes) && changes[n].Was == first.Was && changes[n].Now == first.Now && changes[n].Cause == first.Cause; n++ {
			total += changes[n].Count
		}
		fmt.Printf("%s → %s, %s: %s\n", s.verdict(first.Was, visible(string(first.Was))), s.verdict(first.Now, string(first.Now)), plural(total, "call", "calls"), visible(first.Cause))
		for _, c := range changes[:min(n, examples)] {
			fmt.Printf("  %4d  %s\n", c.Count, visible(c.Call))
		}
		if n > examples {
			fmt.Printf("        and %d more: see --json\n", n-examples)
		}
		fmt.Println()
		changes = changes[n:]
	}
}

type suggestion struct {
	Rule     string   `json:"rule"`
	Saves    int      `json:"saves"`
	Examples []string `json:"examples"`
}

func suggestCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "suggest [flags] [FILE...]",
		Short: "Propose the few allow rules that would have saved the most prompts",
		Long: `Propose allow rules from past calls, which are read as by callgate replay. Nothing is saved.

No rule is proposed that runs arbitrary code, destroys or publishes, or that you once declined.`,
	}
	f := addHistoryFlags(cmd)
	limit := cmd.Flags().IntP("max", "n", 10, "propose at most `n` rules")
	cmd.RunE = func(cmd *cobra.Command, files []string) error {
		calls, judge, err := f.open(cmd.Context(), files)
		if err != nil {
			return err
		}
		found, prompts, err := history.Suggest(cmd.Context(), judge, calls, *limit)
		if err != nil {
			return err
		}
		var list []suggestion
		saved := 0
		for _, s := range found {
			var examples []string
			for _, p := range s.Examples {
				examples = append(examples, pastCall(p))
			}
			slices.SortFunc(examples, func(a, b string) int { return cmp.Or(len(a)-len(b), strings.Compare(a, b)) })
			examples = slices.Compact(examples)
			list, saved = append(list, suggestion{s.Rule, s.Saves, examples[:min(2, len(examples))]}), saved+s.Saves
		}
		if f.asJSON {
			return cmp.Or(printJSON(list), f.skipped.report())
		}
		style := styleFor(os.Stdout)
		for _, s := range list {
			fmt.Printf("%5d  %s\n", s.Saves, style.paint(bold, visible(s.Rule)))
			for _, example := range s.Examples {
				fmt.Printf("         %s\n", style.paint(dim, visible(example)))
			}
		}
		fmt.Printf("Of %s, %d would prompt. ", plural(f.count, "past call", "past calls"), prompts)
		if len(list) == 0 {
			fmt.Println("No narrow rule would save more than one.")
		} else {
			fmt.Printf("With these in permissions.allow, %d of them would not.\n", saved)
		}
		return f.skipped.report()
	}
	return cmd
}
