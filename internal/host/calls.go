package host

import (
	"cmp"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/callgate/callgate"
	"github.com/callgate/callgate/effect"
	"github.com/callgate/callgate/internal/paths"
	"github.com/callgate/callgate/internal/shell"
	"github.com/callgate/callgate/policy"
)

// calls returns a payload's call under the names that rules use. One call of a host's may be several.
func (h Host) calls(payload effect.Input, cwd string) (calls []callgate.Call, err error) {
	input, isObject := payload["tool_input"].(map[string]any)
	call := callgate.Call{Tool: payload.String("tool_name"), Input: input}
	switch {
	case call.Tool == "":
		return nil, errors.New("the payload names no tool")
	case !isObject && payload["tool_input"] != nil:
		return nil, errors.New("the payload's tool_input is not an object")
	case h == Codex:
		calls, err = codexCalls(call)
	case h == Gemini:
		server, _ := payload["mcp_context"].(map[string]any)
		calls = geminiCalls(call, server)
	default:
		calls = []callgate.Call{call}
	}
	for i := range calls {
		calls[i].ID, calls[i].Dir = payload.String("tool_use_id"), path.Clean(paths.Join(cwd, calls[i].Dir))
	}
	return calls, err
}

func single(tool string, input callgate.Input) []callgate.Call {
	return []callgate.Call{{Tool: tool, Input: input}}
}

func codexCalls(call callgate.Call) (calls []callgate.Call, _ error) {
	switch in := call.Input; call.Tool {
	case "apply_patch":
		for _, file := range shell.PatchedFiles(in.String("command")) {
			tool := "Edit"
			if file.Adds {
				tool = "Write"
			}
			calls = append(calls, single(tool, callgate.Input{"file_path": file.Path})...)
		}
		if calls == nil {
			return nil, errors.New("the patch names no file")
		}
		return calls, nil
	case "view_image":
		return single("Read", callgate.Input{"file_path": in["path"]}), nil
	case "spawn_agent":
		return single("Agent", callgate.Input{"subagent_type": in["agent_type"], "prompt": in["message"]}), nil
	}
	call.Dir = call.Input.String("workdir")
	return []callgate.Call{call}, nil
}

func geminiCalls(call callgate.Call, server effect.Input) (calls []callgate.Call) {
	switch in := call.Input; call.Tool {
	case "run_shell_command":
		calls = single("Bash", callgate.Input{"command": in["command"], "run_in_background": in["is_background"] == true})
		calls[0].Dir = in.String("dir_path")
	case "read_file":
		calls = single("Read", callgate.Input{"file_path": in["file_path"]})
	case "write_file":
		calls = single("Write", callgate.Input{"file_path": in["file_path"], "content": in["content"]})
	case "replace":
		calls = single("Edit", callgate.Input{"file_path": in["file_path"], "old_string": in["old_string"], "new_string": in["new_string"]})
	case "list_directory":
		calls = single("LS", callgate.Input{"path": in["dir_path"]})
	case "glob":
		calls = single("Glob", callgate.Input{"pattern": in["pattern"], "path": in["dir_path"]})
	case "google_web_search":
		calls = single("WebSearch", callgate.Input{"query": in["query"]})
	case "web_fetch": // its addresses are somewhere in a prompt
		for word := range strings.FieldsSeq(in.String("prompt") + " " + in.String("url")) {
			if at := strings.Index(strings.ToLower(word), "http"); at >= 0 && strings.Contains(word, "://") {
				calls = append(calls, single("WebFetch", callgate.Input{"url": strings.TrimRight(word[at:], `.,;)]>"'`)})...)
			}
		}
	}
	if rest, isMCP := strings.CutPrefix(call.Tool, "mcp_"); isMCP {
		name, tool, _ := strings.Cut(rest, "_") // a guess, where the host does not say
		call.Tool = policy.MCPName(cmp.Or(server.String("server_name"), name), cmp.Or(server.String("tool_name"), tool))
	}
	if calls == nil {
		return []callgate.Call{call}
	}
	return calls
}

// toolEffects declares the host's tools that are like none of the built-in ones.
func (h Host) toolEffects() map[string]func(callgate.Input) ([]effect.Effect, error) {
	if h != Gemini {
		return nil
	}
	search := func(in callgate.Input) ([]effect.Effect, error) {
		include := cmp.Or(in.String("include_pattern"), in.String("include"), "**")
		return []effect.Effect{searchFor(in.String("dir_path"), "**/"+include, nil)}, nil
	}
	return map[string]func(callgate.Input) ([]effect.Effect, error){
		"grep_search": search, "search_file_content": search,
		"read_many_files": func(in callgate.Input) (effects []effect.Effect, _ error) {
			for _, glob := range texts(in["include"]) {
				dir := glob[:strings.LastIndexByte(glob[:strings.IndexAny(glob+"*", "*?[{")], '/')+1]
				if !strings.ContainsAny(glob, "*?[{") {
					dir = glob
				}
				effects = append(effects, searchFor(dir, glob[len(dir):], texts(in["exclude"])))
			}
			return effects, nil
		},
	}
}

// searchFor declares a search of the files below dir that match one glob and none of the others.
func searchFor(dir, include string, exclude []string) effect.Effect {
	matches := func(glob, rel string) bool {
		globs, ok := paths.ExpandBraces(glob)
		return !ok || slices.ContainsFunc(globs, func(glob string) bool {
			pattern, _ := paths.NewPattern("/", strings.ToLower(glob))
			return pattern.Find("/"+strings.ToLower(rel), 0) >= 0
		})
	}
	e := effect.Searches(dir)
	e.Tree.Filter = func(rel string, _ fs.FileMode) (reach, enter bool) {
		excluded := rel != "." && slices.ContainsFunc(exclude, func(glob string) bool { return matches(glob, path.Join(dir, rel)) })
		return !excluded && matches(include, rel), !excluded
	}
	return e
}

func texts(value any) (list []string) {
	items, _ := value.([]any)
	for _, item := range items {
		if s, ok := item.(string); ok {
			list = append(list, s)
		}
	}
	return list
}
