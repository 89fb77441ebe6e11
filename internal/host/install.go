package host

import (
	"encoding/json"
	"os"
	"path"
	"slices"
	"strconv"

	"github.com/callgate/callgate/effect"
	"github.com/callgate/callgate/internal/paths"
	"github.com/callgate/callgate/internal/settings"
)

// File returns where a host keeps the user's hooks, or the project's.
func (h Host) File(places settings.Places, project bool) string {
	home := places.Home
	switch {
	case h == Claude && project:
		return places.Path(effect.ProjectSettings)
	case h == Claude:
		return places.Path(effect.UserSettings)
	case project:
		home = places.Dir
	case h == Codex && os.Getenv("CODEX_HOME") != "":
		return path.Join(places.Abs(os.Getenv("CODEX_HOME")), "hooks.json")
	case h == Gemini && os.Getenv("GEMINI_CLI_HOME") != "":
		home = places.Abs(os.Getenv("GEMINI_CLI_HOME"))
	case home == "":
		return ""
	}
	if h == Codex {
		return path.Join(home, ".codex/hooks.json")
	}
	return path.Join(home, ".gemini/settings.json")
}

// A group is an entry in a host's list of hooks.
type group struct {
	Hooks []struct{ Command string }
}

// Installed returns the commands by which a host's file runs callgate-hook.
func (h Host) Installed(file string) (commands []string, _ error) {
	if !paths.Exists(file) {
		return nil, nil
	}
	data, err := settings.ReadJSON(file, "")
	var contents struct{ Hooks map[string][]group }
	_ = json.Unmarshal(data, &contents) // what has another shape is not ours
	for _, g := range contents.Hooks[h.Event()] {
		for _, handler := range g.Hooks {
			if settings.IsCallgateCommand(handler.Command) {
				commands = append(commands, handler.Command)
			}
		}
	}
	return commands, err
}

// An Installation is how a host is to run the hook.
type Installation struct {
	// Command is empty to take the hook out.
	Command string
	// Approves is set if the command has --approve.
	Approves bool
	// Blocks has Claude Code refuse a call if the hook cannot be run at all.
	Blocks bool
}

// Install makes a host's file run the hook in this way, and in no other. It can be repeated.
func (h Host) Install(file string, how Installation) error {
	if how.Command == "" && !paths.Exists(file) {
		return nil
	}
	handler := `{"type": "command", "command": ` + settings.Quote(how.Command)
	if how.Blocks && h == Claude {
		handler += `, "onFailure": "block"`
	}
	entry := `{"hooks": [` + handler + `}]}`
	return settings.Save(file, 0o644, func(e *settings.Editor) {
		for _, event := range []string{h.Event(), permissionRequest} {
			key := []string{"hooks", event}
			wanted := how.Command != "" && (event == h.Event() || h == Codex && how.Approves)
			if wanted && slices.Contains(e.Items(key), entry) {
				continue
			}
			for i, item := range slices.Backward(e.Items(key)) {
				removeOurs(e, key, i, item)
			}
			if wanted {
				e.Append(key, entry)
			}
		}
	})
}

// removeOurs takes callgate-hook out of a group, and the group too if it had nothing else.
func removeOurs(e *settings.Editor, key []string, index int, item string) {
	var g group
	data, _ := settings.ReadJSON(item, "") // what is no object is not ours
	_ = json.Unmarshal(data, &g)
	left := len(g.Hooks)
	for i, handler := range slices.Backward(g.Hooks) {
		if !settings.IsCallgateCommand(handler.Command) {
			continue
		}
		if left--; left == 0 {
			e.RemoveAt(key, index)
		} else {
			e.RemoveAt(slices.Concat(key, []string{strconv.Itoa(index), "hooks"}), i)
		}
	}
}
