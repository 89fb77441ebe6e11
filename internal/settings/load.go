package settings

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"github.com/callgate/callgate/effect"
	"github.com/callgate/callgate/internal/paths"
)

// Places says where one gate's settings are. A folder that is not known is "".
type Places struct {
	Dir, Home string
	// Config is ~/.claude, State is callgate's own folder, and Managed is the administrator's.
	Config, State, Managed string
	// Record is the reference's own file of trusted folders.
	Record string
}

// Locate returns the places for a working directory, a home and an environment.
func Locate(dir, home string, getenv func(string) string) Places {
	p := Places{Dir: dir, Home: home, Managed: "/etc/claude-code"}
	switch runtime.GOOS {
	case "darwin":
		p.Managed = "/Library/Application Support/ClaudeCode"
	case "windows":
		p.Managed = "C:/Program Files/ClaudeCode"
	}
	if home != "" {
		p.Config, p.State, p.Record = path.Join(home, ".claude"), path.Join(home, ".local/state/callgate"), path.Join(home, ".claude.json")
	}
	if config := getenv("CLAUDE_CONFIG_DIR"); config != "" {
		p.Config = path.Clean(paths.Join(dir, paths.ExpandHome(config, home)))
		p.Record = path.Join(p.Config, ".claude.json")
	}
	if state := getenv("XDG_STATE_HOME"); paths.IsAbs(state) {
		p.State = path.Join(paths.Join(dir, state), "callgate")
	}
	return p
}

// ProjectOf returns the nearest folder, from dir up to but not including home, that has settings, or "".
func ProjectOf(dir, home string) string {
	for ; dir != home && dir != path.Dir(dir); dir = path.Dir(dir) {
		if paths.Exists(dir+"/.claude/settings.json") || paths.Exists(dir+"/.claude/settings.local.json") {
			return dir
		}
	}
	return ""
}

// Path returns the file that holds a source's settings, or "".
func (p Places) Path(source effect.Source) string {
	switch {
	case source == effect.UserSettings && p.Config != "":
		return path.Join(p.Config, "settings.json")
	case source == effect.ProjectSettings:
		return path.Join(p.Dir, ".claude/settings.json")
	case source == effect.LocalSettings:
		return path.Join(p.Dir, ".claude/settings.local.json")
	}
	return ""
}

// Guarded returns the files and folders that can change what a gate decides.
func (p Places) Guarded() []string {
	return slices.DeleteFunc([]string{p.Path(effect.UserSettings), p.Path(effect.ProjectSettings), p.Path(effect.LocalSettings),
		p.Record, p.State, p.Managed}, func(name string) bool { return name == "" })
}

// Load reads the managed files and those of the sources, from the highest rank to the lowest.
func (p Places) Load(sources []effect.Source) (files []*File, err error) {
	add := func(source effect.Source, name, root string) {
		if err != nil || name == "" {
			return
		}
		f, readErr := Read(name, source)
		if readErr == nil {
			f.Root = root
			files = append(files, f)
		} else if !errors.Is(readErr, fs.ErrNotExist) && !errors.Is(readErr, syscall.ENOTDIR) {
			err = readErr
		} else if _, linkErr := os.Readlink(name); linkErr == nil {
			err = effect.Position{File: name}.Problemf("it is a link to a file that does not exist")
		}
	}
	dropIns, listErr := os.ReadDir(path.Join(p.Managed, "managed-settings.d"))
	if errors.Is(listErr, fs.ErrPermission) {
		return nil, listErr
	}
	for _, entry := range slices.Backward(dropIns) {
		if name := entry.Name(); strings.HasSuffix(name, ".json") && name[0] != '.' {
			add(effect.ManagedSettings, path.Join(p.Managed, "managed-settings.d", name), "")
		}
	}
	add(effect.ManagedSettings, path.Join(p.Managed, "managed-settings.json"), "")

	if slices.Contains(sources, effect.LocalSettings) {
		if root := p.checkout(); root != "" && root != paths.Real(p.Dir) && root != paths.Real(p.Home) {
			add(effect.LocalSettings, Places{Dir: root}.Path(effect.LocalSettings), "")
		}
		add(effect.LocalSettings, p.Path(effect.LocalSettings), "")
	}
	user := slices.Contains(sources, effect.UserSettings)
	// In the home folder, the project's file is the user's.
	if project := p.Path(effect.ProjectSettings); slices.Contains(sources, effect.ProjectSettings) && (!user || project != p.Path(effect.UserSettings)) {
		add(effect.ProjectSettings, project, "")
	}
	if user {
		add(effect.UserSettings, p.Path(effect.UserSettings), p.Config)
	}
	return files, err
}

// checkout returns the main checkout that the working directory belongs to, or "".
func (p Places) checkout() string {
	if root := paths.GitRoot(paths.Real(p.Dir)); root != "" {
		return paths.MainCheckout(root)
	}
	return ""
}

// Read reads one settings file.
func Read(name string, source effect.Source) (*File, error) {
	data, err := paths.ReadFile(name, maxSize)
	if _, named := errors.AsType[*fs.PathError](err); err != nil && !named {
		return nil, effect.Position{File: name}.Problemf("%v", err)
	} else if err != nil {
		return nil, err
	}
	return Parse(name, source, data)
}

// IsInline reports whether the value of --settings is JSON rather than a file's name.
func IsInline(value string) bool {
	value = strings.TrimLeft(value, " \t\r\n\uFEFF")
	return strings.HasPrefix(value, "{") || strings.Contains(value, "\n")
}

// Flag reads the value of --settings.
func (p Places) Flag(value string) (*File, error) {
	if IsInline(value) {
		return Parse("--settings", effect.FlagSettings, []byte(value))
	}
	name := p.Abs(value)
	f, err := Read(name, effect.FlagSettings)
	if err == nil {
		f.Root = path.Dir(name)
	}
	if err == nil && f.Keys == nil && name != os.DevNull { // as a failed download leaves it
		f.Warnings = append(f.Warnings, effect.Position{File: name}.Problemf("it holds no settings"))
	}
	return f, err
}

// Abs returns the clean absolute form of a path in settings or options.
func (p Places) Abs(name string) string {
	return path.Clean(paths.Join(p.Dir, paths.ExpandHome(name, p.Home)))
}
