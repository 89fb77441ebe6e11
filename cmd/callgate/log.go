package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/callgate/callgate"
	"github.com/callgate/callgate/audit"
	"github.com/callgate/callgate/internal/paths"
)

// A since is a flag for the earliest time of interest.
type since struct{ time.Time }

func (s *since) Type() string   { return "time" }
func (s *since) String() string { return "" }

func (s *since) Set(text string) (err error) {
	if days, err := strconv.Atoi(strings.TrimSuffix(text, "d")); err == nil && strings.HasSuffix(text, "d") {
		s.Time = time.Now().AddDate(0, 0, -days)
	} else if span, err := time.ParseDuration(text); err == nil {
		s.Time = time.Now().Add(-span)
	} else if s.Time, err = time.ParseInLocation(time.DateOnly, text, time.Local); err != nil {
		return errors.New("use a span such as 2h or 7d, or a date such as 2027-01-31")
	}
	return nil
}

type logFilter struct {
	verdict, tool, host, run, rule, dir string
}

func (f *logFilter) keeps(r *audit.Record) bool {
	is := func(want, have string) bool { return want == "" || strings.EqualFold(want, have) }
	return is(f.verdict, string(r.Verdict)) && is(f.tool, r.Tool) && is(f.host, r.Host) &&
		strings.HasPrefix(r.Run, f.run) && strings.Contains(r.Rule, f.rule) && (f.dir == "" || paths.Within(f.dir, r.Dir))
}

func logCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "log [flags]",
		Short: "Show what was decided, and why",
		Example: `  callgate log --since 1d --verdict deny
  callgate log --dir . --summary
  callgate log --follow`,
		Args: cobra.NoArgs,
	}
	var (
		filter          logFilter
		from            since
		reader          audit.Reader
		asJSON, summary bool
	)
	set := cmd.Flags()
	set.SortFlags = false
	set.Var(&from, "since", "only from this time on: 2h, 7d or a date")
	set.StringVar(&filter.verdict, "verdict", "", "only this `verdict`: allow, ask or deny")
	set.StringVar(&filter.tool, "tool", "", "only this `tool`")
	set.StringVar(&filter.rule, "rule", "", "only rules that have this `text`")
	set.StringVar(&filter.host, "host", "", "only this `host`: callgate, claude, codex or gemini")
	set.StringVar(&filter.run, "run", "", "only the run whose `id` begins so")
	set.StringVar(&filter.dir, "dir", "", "only projects in this `folder`")
	set.BoolVarP(&reader.Follow, "follow", "f", false, "wait for further decisions; from now on, unless --since is given")
	set.BoolVar(&asJSON, "json", false, "print the records as they are stored")
	set.BoolVar(&summary, "summary", false, "count the decisions by verdict and rule")
	cmd.MarkFlagsMutuallyExclusive("summary", "follow")
	cmd.MarkFlagsMutuallyExclusive("summary", "json")
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		if !slices.Contains([]string{"", "allow", "ask", "deny"}, filter.verdict) {
			return fmt.Errorf("unknown verdict %q: use allow, ask or deny", filter.verdict)
		}
		if filter.dir != "" {
			filter.dir, _ = filepath.Abs(filter.dir) // without a current folder, nothing matches
		}
		if reader.Since = from.Time; reader.Follow && from.IsZero() {
			reader.Since = time.Now()
		}
		if reader.Dir, err = audit.DefaultDir(); err != nil {
			return err
		}
		out, style, counts, shown := bufio.NewWriter(os.Stdout), styleFor(os.Stdout), tally{}, 0
		var skipped skips
		for r, err := range reader.Records(cmd.Context()) {
			switch {
			case skipped.note(err) || !filter.keeps(r):
				continue
			case summary:
				counts.add(r)
			case asJSON:
				_, err = fmt.Fprintf(out, "%s\n", r.Line)
			default:
				_, err = out.WriteString(style.record(r, shown == 0))
			}
			if shown++; reader.Follow {
				err = out.Flush()
			}
			if err != nil {
				return err
			}
		}
		if shown == 0 && !asJSON {
			fmt.Fprintf(os.Stderr, "callgate: no such decisions are logged in %s\n", shortPath(reader.Dir))
		}
		counts.print(out, style)
		return errors.Join(out.Flush(), skipped.report())
	}
	return cmd
}

// skips counts damaged lines, which are passed over, and keeps any other error.
type skips struct {
	damaged    int
	first, err error
}

func (s *skips) note(err error) bool {
	if errors.Is(err, audit.ErrDamaged) {
		s.damaged, s.first = s.damaged+1, cmp.Or(s.first, err)
	} else {
		s.err = cmp.Or(s.err, err)
	}
	return err != nil
}

func (s *skips) report() error {
	if s.damaged > 0 {
		warn([]string{fmt.Sprintf("%v (%s passed over)", s.first, plural(s.damaged, "line", "lines"))})
	}
	return s.err
}

// ruleOrStep names what decided.
func ruleOrStep(r *audit.Record) string {
	switch {
	case r.Rule == "" && r.By != "mode":
		return r.By
	case r.Rule == "" && r.Step == string(callgate.StepMode):
		return "mode " + string(r.Mode)
	case r.Rule == "":
		return strings.Replace(r.Step, "no-rule", "no rule", 1)
	case r.By != "rule":
		return r.By + ", at " + r.Rule
	}
	return r.Rule
}

func (s style) record(r *audit.Record, first bool) string {
	const layout = "%-19s  %s  %-8s  %-28s  %s\n"
	header := ""
	if first {
		header = s.paint(dim, fmt.Sprintf(layout, "TIME", "VERDICT", "HOST", "DECIDED BY", "CALL"))
	}
	call := describe(r.Tool, r.Input)
	if r.Rewrite != nil {
		call = oneLine(call, 60) + " → " + describe(r.Tool, r.Rewrite)
	}
	return header + fmt.Sprintf(layout, r.Time.Local().Format(time.DateTime), s.verdict(r.Verdict, fmt.Sprintf("%-7s", visible(string(r.Verdict)))),
		visible(r.Host), visible(oneLine(ruleOrStep(r), 40)), visible(oneLine(call, 120)))
}

// A tally counts decisions by verdict and by what decided.
type tally map[[2]string]int

func (t tally) add(r *audit.Record) { t[[2]string{string(r.Verdict), ruleOrStep(r)}]++ }

func (t tally) print(out *bufio.Writer, s style) {
	for _, key := range slices.SortedFunc(maps.Keys(t), func(a, b [2]string) int { return cmp.Or(cmp.Compare(b[0], a[0]), t[b]-t[a], cmp.Compare(a[1], b[1])) }) {
		fmt.Fprintf(out, "%8d  %s  %s\n", t[key], s.verdict(callgate.Behavior(key[0]), fmt.Sprintf("%-5s", visible(key[0]))), visible(key[1]))
	}
}
