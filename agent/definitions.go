package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/callgate/callgate"
	"github.com/callgate/callgate/effect"
	"github.com/callgate/callgate/hook"
	"github.com/callgate/callgate/internal/hooks"
	"github.com/callgate/callgate/internal/paths"
	"github.com/callgate/callgate/internal/settings"
)

// loadAgents reads .claude/agents, from the lowest rank to the highest. A folder
// that is not trusted may add subagents, which can only narrow, but replaces none.
func (s *Session) loadAgents() {
	ws := s.gate.Workspace()
	s.agents = builtinAgents()
	if slices.Contains(ws.Sources, callgate.UserSettings) && ws.Config != "" {
		maps.Copy(s.agents, s.readAgents(path.Join(ws.Config, "agents"), true))
	}
	var folders []string
	for dir, root := ws.Dir, paths.GitRoot(ws.Dir); slices.Contains(ws.Sources, callgate.ProjectSettings); dir = path.Dir(dir) {
		if folder := path.Join(dir, ".claude/agents"); paths.IsDir(folder) && path.Dir(folder) != ws.Config {
			folders = append(folders, folder)
		}
		if root == "" || dir == root {
			break
		}
	}
	trusted := folders != nil && s.gate.Trusted()
	project := map[string]Definition{}
	for _, folder := range slices.Backward(folders) {
		maps.Copy(project, s.readAgents(folder, trusted))
	}
	if !trusted {
		maps.Copy(project, s.agents)
	}
	maps.Copy(s.agents, project)
	maps.Copy(s.agents, s.opts.Agents)
}

func (s *Session) readAgents(folder string, trusted bool) map[string]Definition {
	found := map[string]Definition{}
	_ = filepath.WalkDir(folder+"/", func(file string, _ fs.DirEntry, _ error) error { // the callback never fails
		if !strings.HasSuffix(file, ".md") {
			return nil
		}
		if name, def, err := s.readAgent(file, trusted); err != nil {
			s.warn(fmt.Errorf("%s: this subagent is left out: %w", file, err))
		} else if name != "" {
			found[name] = def
		}
		return nil
	})
	return found
}

// A list is a YAML list, or one string with commas.
type list []string

func (l *list) UnmarshalJSON(data []byte) error {
	if data[0] != '"' {
		return json.Unmarshal(data, (*[]string)(l))
	}
	*l = list{""}
	return json.Unmarshal(data, &(*l)[0])
}

// readAgent returns no name for a file without front matter, such as a README.
func (s *Session) readAgent(file string, trusted bool) (name string, def Definition, _ error) {
	text, err := settings.ReadText(file)
	text, hasHead := strings.CutPrefix(strings.TrimLeft(strings.ReplaceAll(text, "\r\n", "\n"), " \n"), "---")
	if err != nil || !hasHead {
		return "", def, err
	}
	head, body, closed := strings.Cut(text, "\n---")
	if !closed {
		return "", def, errors.New("its front matter has no closing ---")
	}
	var fields map[string]any
	if yaml.Unmarshal([]byte(head), &fields) != nil {
		// People write descriptions with colons in them, and no quotes.
		head = regexp.MustCompile(`(?m)^description: .*`).ReplaceAllStringFunc(head, func(line string) string {
			return "description: " + strconv.Quote(strings.TrimPrefix(line, "description: "))
		})
		if err := yaml.Unmarshal([]byte(head), &fields); err != nil {
			return "", def, err
		}
	}
	var front struct {
		Definition
		Name            string `json:"name"`
		Tools           list   `json:"tools"`
		DisallowedTools list   `json:"disallowedTools"`
	}
	data, err := json.Marshal(fields)
	if err == nil {
		err = json.Unmarshal(data, &front)
	}
	if err != nil {
		return "", def, err
	}
	if front.Name == "" || front.Description == "" {
		return "", def, errors.New("it needs a name and a description")
	}
	def = front.Definition
	def.Prompt, def.Tools, def.DisallowedTools = strings.TrimSpace(body), front.Tools, front.DisallowedTools
	if fields["hooks"] != nil {
		def.Hooks, err = s.agentHooks(file, data, trusted)
	}
	return front.Name, def, err
}

// agentHooks reads the hooks of a definition as those of a settings file.
func (s *Session) agentHooks(file string, front []byte, trusted bool) (list []hook.Hook, _ error) {
	f, err := settings.Parse(file, effect.ProjectSettings, front)
	if err != nil || !s.gate.RunsCommandHooks() {
		return nil, err
	}
	ws := s.gate.Workspace()
	for _, spec := range settings.Merge([]*settings.File{f}, trusted).Hooks {
		h, err := hooks.FromSettings(spec, ws.Dir, ws.Home, ws.Env)
		if err != nil {
			return nil, err
		}
		if h.Unusable != nil {
			h.Func = func(context.Context, hook.Input) (hook.Output, error) { return hook.Output{}, h.Unusable }
		}
		list = append(list, h.Hook)
	}
	return list, nil
}
