package settings

import (
	"strings"

	"github.com/tailscale/hujson"

	"github.com/callgate/callgate/effect"
)

// An Argument says that a field of an MCP tool's input is a path, a command or a URL.
type Argument struct {
	// Tool is a tool's full name, or its beginning and then "*".
	Tool, Field string
	Kind        effect.Kind
}

// arguments refuses what it cannot read, as a deny rule would silently miss the tool.
func (r *reader) arguments(v *hujson.Value) {
	const form = `callgate.arguments has the form {"mcp__server__tool": {"field": "read"}}, with read, write, remove, list, command or url`
	kinds := map[string]effect.Kind{"read": effect.Read, "write": effect.Write, "remove": effect.Remove, "list": effect.List, "command": effect.Script, "url": effect.Fetch}
	if v.Value.Kind() != '{' {
		r.fail(v, form)
	}
	for tool, fields := range members(v) {
		if fields.Value.Kind() != '{' || !strings.HasPrefix(tool, "mcp__") || strings.Count(tool, "__") < 2 || strings.Contains(strings.TrimSuffix(tool, "*"), "*") {
			r.fail(fields, form)
		}
		for field, word := range members(fields) {
			kind, known := kinds[scalar(word)]
			if !known {
				r.fail(word, form)
			}
			r.Arguments = append(r.Arguments, Argument{tool, field, kind})
		}
	}
}

// Effects returns what the argument makes a call do. Its value is a string or a list of them.
func (a Argument) Effects(call effect.Call) (effects []effect.Effect, ok bool) {
	if start, open := strings.CutSuffix(a.Tool, "*"); a.Tool != call.Tool && (!open || !strings.HasPrefix(call.Tool, start)) {
		return nil, true
	}
	for field, value := range call.Input {
		if !strings.EqualFold(field, a.Field) || value == nil { // a server written in Go takes any case
			continue
		}
		values, isList := value.([]any)
		if !isList {
			values = []any{value}
		}
		for _, item := range values {
			target, isText := item.(string)
			// A command as a list of words is not a list of commands.
			if !isText || isList && a.Kind == effect.Script {
				return nil, false
			}
			effects = append(effects, effect.Effect{Kind: a.Kind, Target: target, Text: target})
		}
	}
	return effects, true
}
