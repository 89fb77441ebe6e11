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
	"github.com/spf13/pflag"

	"github.com/callgate/callgate"
	"github.com/callgate/callgate/internal/builtin"
	"github.com/callgate/callgate/internal/paths"
	"github.com/callgate/callgate/internal/settings"
)

// managedDir is set only by tests, which must not read the machine's own managed settings.
var managedDir string

// gateFlags are the flags of every command that builds a gate.
type gateFlags struct {
	opts          callgate.Options
	mode, sources string
	bypass        bool
}

func addGateFlags(cmd *cobra.Command) *gateFlags {
	set := cmd.Flags()
	f := new(gateFlags)
	set.SortFlags = false
	set.SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		return pflag.NormalizedName(strings.Replace(name, "allowed-tools", "allowedTools", 1))
	})
	set.StringVar(&f.mode, "permission-mode", "", "the `mode`: default, acceptEdits, plan, dontAsk, bypassPermissions or auto")
	set.StringArrayVar(&f.opts.AllowedTools, "allowedTools", nil, "allow `rules`, such as Read,\"Bash(npm test *)\"")
	set.StringArrayVar(&f.opts.DisallowedTools, "disallowedTools", nil, "deny `rules`")
	set.Var(onlyOnce{&f.opts.Settings}, "settings", "a further settings `file`, or its JSON")
	set.StringVar(&f.sources, "setting-sources", "user,project,local", "the `list` of settings files to read; \"\" for none")
	set.StringArrayVar(&f.opts.AdditionalDirectories, "add-dir", nil, "a further working `directory`")
	set.BoolVar(&f.bypass, "dangerously-skip-permissions", false, "the same as --permission-mode bypassPermissions")
	set.BoolVar(&f.opts.Trust, "trust", false, "apply this folder's allow rules and hooks, for this run")
	set.BoolVar(&f.opts.DisposableEnvironment, "disposable-environment", false, "state that the machine is the boundary, to use bypass with --allowedTools")
	return f
}

// onlyOnce is a flag that refuses a second value, which would silently drop the first one's rules.
type onlyOnce struct{ value *string }

func (o onlyOnce) String() string { return *o.value }
func (o onlyOnce) Type() string   { return "string" }

func (o onlyOnce) Set(value string) error {
	if *o.value != "" || value == "" {
		return errors.New("it takes one file or one JSON object")
	}
	*o.value = value
	return nil
}

func (f *gateFlags) options() (callgate.Options, error) {
	opts := f.opts
	opts.PermissionMode, opts.SettingSources, opts.ManagedDir = callgate.Mode(f.mode), []callgate.Source{}, managedDir
	if f.bypass && f.mode != "" && opts.PermissionMode != callgate.BypassPermissions {
		return opts, fmt.Errorf("--dangerously-skip-permissions contradicts --permission-mode %s", f.mode)
	} else if f.bypass {
		opts.PermissionMode = callgate.BypassPermissions
	}
	for name := range strings.FieldsFuncSeq(f.sources, func(r rune) bool { return r == ',' || r == ' ' }) {
		if name != "user" && name != "project" && name != "local" {
			return opts, fmt.Errorf("unknown setting source %q: use user, project or local", name)
		}
		opts.SettingSources = append(opts.SettingSources, callgate.Source(name+"Settings"))
	}
	return opts, nil
}

// gate builds the gate, and reports its warnings.
func (f *gateFlags) gate() (*callgate.Gate, error) {
	opts, err := f.options()
	if err != nil {
		return nil, err
	}
	gate, err := callgate.New(opts)
	if err != nil {
		return nil, err
	}
	var warnings []string
	for _, p := range gate.Warnings() {
		warnings = append(warnings, p.Error())
	}
	warn(warnings)
	return gate, nil
}

// spreadLists lets a flag take several words, as in "--allowedTools Read Grep".
// Where the call follows such a list, its one or two words are left to be the call.
func spreadLists(args []string) (spread []string) {
	for i := 0; i < len(args); i++ {
		flag := args[i]
		if flag == "--" {
			return append(spread, args[i:]...)
		}
		spread = append(spread, flag)
		if !slices.Contains([]string{"--allowedTools", "--allowed-tools", "--disallowedTools", "--disallowed-tools", "--tools", "--add-dir"}, flag) || i+1 == len(args) {
			continue
		}
		i++
		spread = append(spread, args[i])
		for ; i+1 < len(args) && continuesList(flag, args[i+1:]); i++ {
			spread = append(spread, flag, args[i+1])
		}
	}
	return spread
}

// continuesList reports whether the first of words is a further value of a flag.
func continuesList(flag string, words []string) bool {
	word := words[0]
	if flag == "--add-dir" {
		return paths.IsDir(word) && (len(words) > 1 || strings.Contains(word, "/"))
	}
	if !looksLikeRule(word) {
		return false
	}
	// A tool's name before a word that is neither a flag nor a rule begins the call.
	return strings.ContainsAny(word, "(,*") || len(words) == 1 || strings.HasPrefix(words[1], "-") || looksLikeRule(words[1]) ||
		len(words) > 2 && !strings.HasPrefix(words[2], "-")
}

func looksLikeRule(word string) bool {
	name := word[:strings.IndexAny(word+"(", "(,")]
	tool, known := builtin.Lookup(name)
	return known && (tool.Name == name || name != strings.ToLower(name) || strings.Contains(word, "(")) || strings.HasPrefix(name, "mcp__")
}

// localPlaces returns the places of this user's settings, for a folder.
func localPlaces(dir string) settings.Places {
	dir, _ = filepath.Abs(dir)  // without a current folder, no settings are found there
	home, _ := os.UserHomeDir() // nor without a home
	places := settings.Locate(filepath.ToSlash(dir), filepath.ToSlash(home), os.Getenv)
	places.Managed = cmp.Or(managedDir, places.Managed)
	return places
}
