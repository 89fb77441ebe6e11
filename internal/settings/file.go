// Package settings reads, merges and saves settings files, and keeps the record of trusted folders.
package settings

import (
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
	Messages    map[string]string
	Env         []string
	Mode        effect.Mode
	Plans       string
	Unsure      effect.Behavior
	Locks       Lock
	Servers     Servers
	// DisableHooks is nil if the file does not say.
	DisableHooks *bool
	Warnings     []*effect.Problem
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

func lockNamed(key string) Lock {
	for i, name := range [...]string{"disableBypassPermissionsMode", "disableAutoMode", "blockReadsOutsideWorkingDirectories",
		"blockWritesOutsideWorkingDirectories", "denyInsteadOfPrompting", "allowManagedPermissionRulesOnly", "allowManagedHooksOnly"} {
		if name == key {
			return 1 << i
		}
	}
	return 0
}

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
		r.topLevel(key, v)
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
	}
}

func (r *reader) permission(key string, v *hujson.Value) {
	switch folded := effect.Behavior(strings.ToLower(strings.TrimSpace(key))); {
	case isNull(v):
	case folded == effect.Deny || folded == effect.Ask || key == "allow":
		r.rules(folded, v)
	case key == "defaultMode":
		mode, err := effect.ParseMode(scalar(v))
		if r.Mode = mode; err != nil {
			r.warn(v, "%v", err)
			r.Mode = effect.Default // not whatever a lower source says
		}
	case key == "additionalDirectories":
		r.Directories = append(r.Directories, r.strings(key, v)...)
	case key == "blockReadsExemptPaths":
		r.ReadExempt = append(r.ReadExempt, r.strings(key, v)...)
	case lockNamed(key) != 0:
		r.lock(key, v)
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
		if r.Messages == nil {
			r.Messages = map[string]string{}
		}
		for rule, message := range members(v) {
			r.Messages[strings.TrimSpace(rule)] = scalar(message)
		}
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
