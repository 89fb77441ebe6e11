package settings

import (
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tailscale/hujson"

	"github.com/callgate/callgate/effect"
)

// A Hook is a handler in a settings file.
type Hook struct {
	effect.Position
	Event, Matcher, If string
	Command, Shell     string
	// Args, if not nil, has Command run without a shell.
	Args      []string
	Timeout   time.Duration
	OnFailure string
	Async     bool
	// Unusable, if set, says why the hook cannot run. It then fails whenever it matches.
	Unusable string
}

var toolEvents = []string{"PreToolUse", "PermissionRequest", "PermissionDenied", "PostToolUse", "PostToolUseFailure"}

func (r *reader) hooks(v *hujson.Value) {
	if list, isList := elements(v); v.Value.Kind() != '{' && (!isList || len(list) > 0) {
		r.warn(v, `"hooks" must be an object with a list for each event`)
	}
	for event, groups := range members(v) {
		i := slices.IndexFunc(toolEvents, func(known string) bool { return strings.EqualFold(known, event) })
		if i < 0 {
			continue
		}
		if toolEvents[i] != event {
			r.warn(groups, "the hooks for %q are not run: the event is spelt %s", event, toolEvents[i])
			continue
		}
		list, ok := elements(groups)
		if !ok {
			r.unusable(Hook{Event: event}, groups, "the event needs a list")
		}
		for i := range list {
			r.hookGroup(event, &list[i])
		}
	}
}

func (r *reader) hookGroup(event string, group *hujson.Value) {
	h := Hook{Event: event}
	if matcher := member(group, "matcher"); matcher != nil && !isNull(matcher) {
		var ok bool
		if h.Matcher, ok = text(matcher); !ok {
			r.unusable(h, matcher, "its matcher is not a string")
			return
		}
	}
	handlers := member(group, "hooks")
	if handlers == nil || handlers.Value.Kind() != '[' {
		r.unusable(h, group, `it has no "hooks" list`)
		return
	}
	list, _ := elements(handlers)
	for i := range list {
		r.handler(h, &list[i])
	}
}

func (r *reader) handler(h Hook, v *hujson.Value) {
	field := func(name string) string { return scalar(member(v, name)) }
	h.Position, h.If, h.Shell, h.OnFailure = r.position(v), field("if"), field("shell"), field("onFailure")
	h.Command, _ = text(member(v, "command"))
	h.Async = field("async") == "true" || field("asyncRewake") == "true"
	if seconds, err := strconv.ParseFloat(field("timeout"), 64); err == nil && seconds > 0 {
		h.Timeout = time.Duration(min(seconds, 1e6) * float64(time.Second))
	}
	if args := member(v, "args"); args != nil {
		list, _ := elements(args)
		h.Args = make([]string, len(list))
		for i := range list {
			h.Args[i] = scalar(&list[i])
		}
	}
	if h.OnFailure != "" && h.OnFailure != "block" && h.OnFailure != "continue" {
		r.warn(v, `onFailure must be "block" or "continue"`)
		h.OnFailure = ""
	}
	switch kind := field("type"); {
	case kind != "command":
		r.unusable(h, v, "hooks of type "+strconv.Quote(kind)+" are not supported")
	case h.Command == "":
		r.unusable(h, v, "it has no command")
	case h.Shell != "" && h.Shell != "bash":
		r.unusable(h, v, "hooks for the shell "+strconv.Quote(h.Shell)+" are not supported")
	default:
		r.Hooks = append(r.Hooks, h)
	}
}

func (r *reader) unusable(h Hook, v *hujson.Value, why string) {
	h.Position, h.Unusable = r.position(v), why
	r.Hooks = append(r.Hooks, h)
	r.warn(v, "this %s hook cannot run: %s", h.Event, why)
}

// IsCallgate reports whether the hook is callgate-hook going by the same settings.
func (h Hook) IsCallgate() bool {
	return IsCallgateCommand(h.Command) && h.Args == nil && !strings.Contains(h.Command, "--settings")
}

// IsCallgateCommand reports whether a hook's command runs callgate-hook, and nothing else.
func IsCallgateCommand(command string) bool {
	program, _, _ := strings.Cut(command, " -")
	name := path.Base(strings.Trim(program, `'" `))
	return strings.TrimSuffix(name, ".exe") == "callgate-hook" && !strings.ContainsAny(command, ";&|`(\n")
}
