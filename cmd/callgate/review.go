package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/callgate/callgate"
	"github.com/callgate/callgate/internal/builtin"
	"github.com/callgate/callgate/internal/review"
)

func explainCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "explain [flags] [FILE]",
		Short:   "Say what an agent can do under the settings in force, or under one file",
		Example: "  callgate explain\n  callgate explain --html > policy.html",
		Args:    cobra.MaximumNArgs(1),
	}
	flags := addGateFlags(cmd)
	page := cmd.Flags().Bool("html", false, "print one self-contained page, with every mode and the findings of lint")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		subject, err := flags.subjectOr(strings.Join(args, ""))
		if err != nil {
			return err
		}
		if *page {
			return subject.WritePage(os.Stdout, shortPath)
		}
		s := styleFor(os.Stdout)
		files := subject.Files()
		for i := range files {
			files[i] = shortPath(files[i])
		}
		fmt.Printf("In %s mode, by %s:\n\n", s.paint(bold, string(subject.Mode)), visible(cmp.Or(strings.Join(files, ", "), "no settings file")))
		for _, c := range subject.Explain(subject.Mode) {
			s.capability(c)
		}
		for _, note := range subject.Notes() {
			fmt.Printf("\n%s\n", visible(note))
		}
		return nil
	}
	return cmd
}

// subjectOr returns the policy of one file alone or, with no file, that of the flags.
func (f *gateFlags) subjectOr(file string) (*review.Subject, error) {
	if file == "" {
		return f.subject()
	}
	return review.OpenFile(file, localPlaces("."), callgate.Options{ManagedDir: managedDir, PermissionMode: callgate.Mode(f.mode)})
}

// capability prints at most two lines for each verdict: the general cases, and then the rules that fit.
func (s style) capability(c review.Capability) {
	const width = 100
	name := c.Name
	for i, verdict := range []callgate.Behavior{callgate.Allow, callgate.Ask, callgate.Deny} {
		var cases, rules []string
		left := 0
		for _, row := range c.Rows {
			text := visible(oneLine(row.Label, 50))
			if why := row.Cells[0].Why; why != row.Label {
				text += " (" + visible(oneLine(why, 40)) + ")"
			}
			switch {
			case row.Cells[0].Verdict != verdict || slices.Contains(rules, text):
			case !row.IsRule:
				cases = append(cases, text)
			case left > 0 || len(strings.Join(rules, ", "))+len(text) > width:
				left++
			default:
				rules = append(rules, text)
			}
		}
		if left > 0 {
			rules = append(rules, fmt.Sprintf("and %d more", left))
		}
		label := []string{"unasked", "asks", "refused"}[i]
		for _, line := range []string{strings.Join(cases, "; "), strings.Join(rules, ", ")} {
			if line != "" {
				fmt.Printf("%s %s %s\n", s.paint(bold, fmt.Sprintf("%-9s", name)), s.verdict(verdict, fmt.Sprintf("%-7s", label)), line)
				name, label = "", ""
			}
		}
	}
}

func testCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "test [flags] [FILE...]",
		Short: "Check that calls get the verdicts that you expect",
		Long: `Check that calls get the verdicts that you expect, and list the rules that no test touches.
With no FILE, it reads .claude/*.tests. Nothing is run. A file looks like this:

  settings settings.json    (optional: the one file to decide by)
  allow git status
  deny  Read .env
  mode plan
  deny  Write README.md`,
	}
	flags := addGateFlags(cmd)
	cmd.RunE = func(_ *cobra.Command, files []string) error {
		if len(files) == 0 {
			files, _ = filepath.Glob(".claude/*.tests") // the pattern is valid
		}
		if len(files) == 0 {
			return errors.New("there is no .claude/*.tests: name a file, or start with callgate init")
		}
		var policies []string
		cases := map[string][]review.Case{}
		for _, file := range files {
			suite, err := review.ReadSuite(file)
			if err != nil {
				return err
			}
			if cases[suite.Settings] == nil {
				policies = append(policies, suite.Settings)
			}
			cases[suite.Settings] = append(cases[suite.Settings], suite.Cases...)
		}
		s, passed, failed := styleFor(os.Stdout), 0, 0
		for _, file := range policies {
			subject, err := flags.subjectOr(file)
			if err != nil {
				return err
			}
			untouched := subject.Test(cases[file])
			for _, c := range cases[file] {
				if c.Passed() {
					passed++
					continue
				}
				failed++
				fmt.Printf("%s: %s\n    want %s, got %s: %s\n", s.paint(bold, visible(c.String())), visible(builtin.Format(c.Call)),
					strings.Trim(fmt.Sprint(c.Want), "[]"), s.verdict(c.Got.Behavior, string(c.Got.Behavior)), visible(cause(c.Got)))
			}
			for _, r := range untouched {
				fmt.Printf("%s %s rule %s\n", s.paint(dim, "no test touches the"), r.Behavior, visible(ruleText(&r)))
			}
		}
		if fmt.Printf("%d as expected, %d not\n", passed, failed); failed > 0 {
			return exitStatus(1)
		}
		return nil
	}
	return cmd
}

func initCommand() *cobra.Command {
	uses := map[string]string{
		"project":   "Its allow rules apply once you have run: callgate trust",
		"ci":        `Use it with: callgate run -p --setting-sources "" --settings .claude/ci.json`,
		"container": "Use it, in a disposable container only, with: callgate run --settings .claude/container.json",
	}
	return &cobra.Command{
		Use:   "init [project|ci|container]",
		Short: "Write a starting policy with its tests",
		Long: `Write a starting policy with its tests into .claude. Nothing is overwritten.

  project    everyday work: secrets are denied, and pushes ask (the default)
  ci         a job that only reads the checkout, and asks nobody
  container  a disposable container: all runs, but for a few denies`,
		Args: cobra.MaximumNArgs(1), ValidArgs: []string{"project", "ci", "container"},
		RunE: func(_ *cobra.Command, args []string) error {
			kind := append(args, "project")[0]
			names, err := review.Init(kind, ".")
			if err == nil {
				fmt.Printf("Wrote %s.\nLook it over with: callgate explain %s\n%s\n", strings.Join(names, " and "), names[0], uses[kind])
			}
			return err
		},
	}
}
