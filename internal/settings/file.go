// Package settings reads, merges and saves settings files, and keeps the record of trusted folders.
package settings

import (
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/callgate/callgate/effect"
)

// A File is what one settings file says about permissions.
type File struct {
	Name   string
	Source effect.Source
	// Root is the folder that a rule's path with one leading slash starts from, or "" for the working directory.
	Root string

	Rules       []Rule
	Hooks       []Hook
	Directories []string
	ReadExempt  []string
	Arguments   []Argument
	Messages    map[string]string
	// Silenced holds the reason for which lint passes over a check, or a check and a rule.
	Silenced map[string]string
	Env      []string
	Mode     effect.Mode
	Plans    string
	Unsure   effect.Behavior
	Locks    Lock
	Servers  Servers
	Sandbox  []Entry
	// DisableHooks is nil if the file does not say.
	DisableHooks *bool
	Warnings     []*effect.Problem

	// Keys are the top-level keys, and ModeAt is where the mode is set.
	Keys   []Key
	ModeAt effect.Position
	// Lenient is the first comment or trailing comma, if there is one.
	Lenient *effect.Position
}

// A Key is a member of a settings file.
type Key struct {
	Name string
	effect.Position
	// Value is its text.
	Value []byte
}

// A Rule is an entry of an allow, ask or deny list.
type Rule struct {
	Text     string
	Behavior effect.Behavior
	effect.Position
}

// A Lock is a setting that only tightens, and holds if any file that may set it does.
type Lock uint8

// The locks.
const (
	NoBypass Lock = 1 << iota
	NoAuto
	BlockReads
	BlockWrites
	NoPrompts
	ManagedRulesOnly
	ManagedHooksOnly
)

var lockNames = [...]string{"disableBypassPermissionsMode", "disableAutoMode", "blockReadsOutsideWorkingDirectories",
	"blockWritesOutsideWorkingDirectories", "denyInsteadOfPrompting", "allowManagedPermissionRulesOnly", "allowManagedHooksOnly"}

func lockNamed(key string) Lock {
	if i := slices.Index(lockNames[:], key); i >= 0 {
		return 1 << i
	}
	return 0
}

// Names returns the keys of the locks.
func (l Lock) Names() (names []string) {
	for i, name := range lockNames {
		if l>>i&1 != 0 {
			names = append(names, name)
		}
	}
	return names
}

// The keys that it would do harm to misspell.
const (
	topKeys        = "permissions hooks sandbox disableAllHooks callgate"
	permissionKeys = "allow ask deny defaultMode additionalDirectories disableBypassPermissionsMode"
)

type reader struct {
	*document
	*File
	err error
}

// Parse reads a settings file. A bad value is a warning, unless a deny or ask rule would be lost with it.
func Parse(name string, source effect.Source, data []byte) (*File, error) {
	d, err := parseDocument(name, data)
	if err != nil {
		return nil, err
	}
	r := &reader{document: d, File: &File{Name: name, Source: source}}
	for key, v := range members(&d.root) {
		r.Keys = append(r.Keys, Key{key, d.position(v), d.text[v.StartOffset:v.EndOffset]})
		r.topLevel(key, v)
	}
	if d.lenient >= 0 {
		r.Lenient = new(d.at(d.lenient))
	}
	return r.File, r.err
}

func (r *reader) warn(v *hujson.Value, format string, args ...any) {
	r.Warnings = append(r.Warnings, r.position(v).Problemf(format, args...))
}

func (r *reader) fail(v *hujson.Value, format string, args ...any) {
	if r.err == nil {
		r.err = r.position(v).Problemf(format, args...)
	}
}

func (r *reader) topLevel(key string, v *hujson.Value) {
	switch {
	case isNull(v):
	case strings.EqualFold(strings.TrimSpace(key), "permissions"):
		if v.Value.Kind() != '{' {
			r.fail(v, `"permissions" must be an object with "allow", "ask" and "deny" lists`)
		}
		for key, v := range members(v) {
			r.permission(key, v)
		}
	case key == "hooks":
		r.hooks(v)
	case key == "sandbox":
		r.sandbox("", v)
	case key == "callgate":
		for key, v := range members(v) {
			r.own(key, v)
		}
	case key == "disableAllHooks":
		r.DisableHooks = new(scalar(v) == "true")
	case strings.HasSuffix(key, "McpServers") || key == "disabledMcpjsonServers" || key == "allowManagedMcpServersOnly":
		r.servers(key, v)
	case key == "plansDirectory":
		r.Plans, _ = text(v)
	case key == "env":
		for name, v := range members(v) {
			r.Env = append(r.Env, name+"="+scalar(v))
		}
	case lockNamed(key) != 0:
		r.lock(key, v)
	case key == "deny" || key == "ask" || key == "disallowedTools":
		r.warn(v, `%q is applied, but other programs look for it as "deny" or "ask" within "permissions"`, key)
		r.rules(effect.Behavior(strings.Replace(key, "disallowedTools", "deny", 1)), v)
	case key == "allow" || key == "allowedTools" || key == "defaultMode":
		r.warn(v, `%q has no effect outside "permissions"`, key)
	case Nearest(key, topKeys) != "":
		r.warn(v, "%q is not a known key, and has no effect: did you mean %q?", key, Nearest(key, topKeys))
	}
}

func (r *reader) permission(key string, v *hujson.Value) {
	switch folded := effect.Behavior(strings.ToLower(strings.TrimSpace(key))); {
	case isNull(v):
	case folded == effect.Deny || folded == effect.Ask || key == "allow":
		r.rules(folded, v)
	case key == "defaultMode":
		mode, err := effect.ParseMode(scalar(v))
		if r.Mode, r.ModeAt = mode, r.position(v); err != nil {
			r.warn(v, "%v", err)
			r.Mode = effect.Default // not whatever a lower source says
		}
	case key == "additionalDirectories":
		r.Directories = append(r.Directories, r.strings(key, v)...)
	case key == "blockReadsExemptPaths":
		r.ReadExempt = append(r.ReadExempt, r.strings(key, v)...)
	case lockNamed(key) != 0:
		r.lock(key, v)
	case Nearest(key, permissionKeys) != "":
		r.warn(v, "permissions.%s is not a known key, and has no effect: did you mean %q?", key, Nearest(key, permissionKeys))
	case key != "workingDirectoriesAsGiven" && !strings.HasPrefix(key, "_") && !strings.HasPrefix(key, "//") && !strings.HasPrefix(key, "$"):
		r.warn(v, "permissions.%s is not a known key, and has no effect", key)
	}
}

func (r *reader) rules(behavior effect.Behavior, v *hujson.Value) {
	complain := r.fail
	if behavior == effect.Allow {
		complain = r.warn
	}
	list, ok := elements(v)
	if !ok {
		complain(v, `the %s list must be an array of rules, such as ["Bash(rm *)"]`, behavior)
	}
	for i := range list {
		rule, ok := text(&list[i])
		switch trimmed := strings.TrimSpace(rule); {
		case !ok:
			complain(&list[i], `a rule in the %s list must be a string, such as "Bash(rm *)"`, behavior)
		case trimmed == "" || strings.HasPrefix(trimmed, "# ") || strings.HasPrefix(trimmed, "// "): // a heading, for want of comments
		default:
			r.Rules = append(r.Rules, Rule{rule, behavior, r.position(&list[i])})
		}
	}
}

func (r *reader) strings(key string, v *hujson.Value) (values []string) {
	list, ok := elements(v)
	for i := range list {
		if s, isText := text(&list[i]); isText && s != "" {
			values = append(values, s)
		} else {
			ok = false
		}
	}
	if !ok {
		r.warn(v, "%s must be an array of strings", key)
	}
	return values
}

// lock takes a value that it does not understand for the restrictive one.
func (r *reader) lock(key string, v *hujson.Value) {
	switch scalar(v) {
	case "false":
		return
	case "true", "disable":
	default:
		r.warn(v, `%s is taken to be set, although its value is neither true nor "disable"`, key)
	}
	r.Locks |= lockNamed(key)
}

// own reads a key of callgate's own.
func (r *reader) own(key string, v *hujson.Value) {
	switch key {
	case "messages":
		r.Messages = textsOf(v, r.Messages)
	case "arguments":
		r.arguments(v)
	case "silence":
		r.Silenced = textsOf(v, r.Silenced)
	case "unsure":
		if r.Unsure = effect.Behavior(scalar(v)); r.Unsure != effect.Allow && r.Unsure != effect.Ask {
			r.warn(v, `callgate.unsure must be "ask" or "allow"`)
			r.Unsure = effect.Ask
		} else if r.Source != effect.UserSettings && r.Source != effect.ManagedSettings {
			r.warn(v, "callgate.unsure counts only in user and managed settings")
		}
	default:
		r.warn(v, "callgate.%s is not a known key, and has no effect", key)
	}
}

func textsOf(v *hujson.Value, texts map[string]string) map[string]string {
	if texts == nil {
		texts = map[string]string{}
	}
	for key, value := range members(v) {
		texts[strings.TrimSpace(key)] = scalar(value)
	}
	return texts
}
