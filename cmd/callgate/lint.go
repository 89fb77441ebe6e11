package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/callgate/callgate"
	"github.com/callgate/callgate/internal/review"
	"github.com/callgate/callgate/internal/settings"
)

func lintCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "lint [flags] [FILE...]",
		Short: "Find the flaws in a policy",
		Long: `Find the flaws in settings files, and in the claude commands of shell scripts and workflows.

With no FILE, it looks at the settings in force here, taken together, and at
.github/workflows. The exit status is 1 if there is an error.`,
	}
	flags := addGateFlags(cmd)
	format := cmd.Flags().String("format", "text", "the `format`: text, json or sarif")
	strict := cmd.Flags().Bool("strict", false, "fail on warnings too")
	fix := cmd.Flags().Bool("fix", false, "make the repairs that need no judgement")
	cmd.RunE = func(_ *cobra.Command, files []string) error {
		if !slices.Contains([]string{"text", "json", "sarif"}, *format) {
			return fmt.Errorf("unknown format %q: use text, json or sarif", *format)
		}
		findings, err := lint(flags, files)
		if err == nil && *fix {
			var count int
			if count, err = review.Fix(findings); err == nil {
				fmt.Fprintf(os.Stderr, "callgate: made %s\n", plural(count, "repair", "repairs"))
				findings, err = lint(flags, files)
			}
		}
		if err != nil {
			return err
		}
		if err := printFindings(findings, *format); err != nil {
			return err
		}
		if slices.ContainsFunc(findings, func(f review.Finding) bool { return *strict || f.Severity == "error" }) {
			return exitStatus(1)
		}
		return nil
	}
	return cmd
}

func lint(flags *gateFlags, files []string) (findings []review.Finding, _ error) {
	places, base := localPlaces("."), callgate.Options{ManagedDir: managedDir}
	if len(files) == 0 {
		files, _ = filepath.Glob(".github/workflows/*.y*ml") // the pattern is valid
		files = append(files, "")
	}
	for _, file := range files {
		var (
			subject *review.Subject
			text    string
			found   []review.Finding
			err     error
		)
		if file == "" {
			subject, err = flags.subject()
		} else if text, err = settings.ReadText(file); err == nil && (strings.HasSuffix(file, ".json") || strings.HasPrefix(strings.TrimSpace(text), "{")) {
			subject, err = review.OpenFile(file, places, base)
		} else if err == nil {
			found, err = review.LintScript(file, text, base)
		}
		if broken, ok := review.BrokenFinding(err); ok {
			found = []review.Finding{broken}
		} else if err != nil {
			return nil, err
		} else if subject != nil {
			found = subject.Lint()
		}
		findings = append(findings, found...)
	}
	return findings, nil
}

// subject returns the policy of the flags, for review.
func (f *gateFlags) subject() (*review.Subject, error) {
	opts, err := f.options()
	if err != nil {
		return nil, err
	}
	return review.Open(opts)
}

func printFindings(findings []review.Finding, format string) error {
	findings = append([]review.Finding{}, findings...)
	for i, f := range findings {
		if short := shortPath(f.File); format == "text" || !strings.HasPrefix(short, "~") {
			findings[i].File = short
		}
	}
	switch format {
	case "sarif":
		return review.WriteSARIF(os.Stdout, findings)
	case "json":
		enc := json.NewEncoder(os.Stdout)
		enc.SetEscapeHTML(false)
		enc.SetIndent("", "  ")
		return enc.Encode(findings)
	}
	var b strings.Builder
	s, errs, fixable := styleFor(os.Stdout), 0, 0
	for _, f := range findings {
		colour := yellow
		if f.Severity == "error" {
			colour, errs = red, errs+1
		}
		if f.Fixable {
			fixable++
		}
		fmt.Fprintf(&b, "%s %s %s %s\n", s.paint(bold, visible(strings.TrimSpace(f.Problemf("").Error()))), s.paint(colour, f.Severity+":"), visible(f.Message), s.paint(dim, "["+string(f.Check)+"]"))
		if f.Example != nil {
			fmt.Fprintf(&b, "    %s %s\n", s.paint(dim, "example:"), s.example(f.Example, ""))
		}
		fmt.Fprintf(&b, "    %s %s\n", s.paint(dim, "fix:"), visible(f.Fix))
	}
	fmt.Fprintf(&b, "%s, %s", plural(errs, "error", "errors"), plural(len(findings)-errs, "warning", "warnings"))
	if fixable > 0 {
		fmt.Fprintf(&b, "; --fix repairs %d", fixable)
	}
	_, err := fmt.Println(b.String())
	return err
}

// example shows a call with its verdict, and the one that it had before, if any.
func (s style) example(e *review.Example, was callgate.Behavior) string {
	text := visible(oneLine(e.Call, 140)) + "  is  " + s.verdict(e.Verdict, string(e.Verdict))
	if was != "" {
		text += ", and was " + s.verdict(was, string(was))
	}
	if e.Mode != callgate.Default {
		text += " (in " + string(e.Mode) + " mode)"
	}
	return text
}
