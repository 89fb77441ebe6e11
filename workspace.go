package callgate

import (
	"slices"

	"github.com/callgate/callgate/internal/settings"
)

// This file is what a runtime needs to know of the settings, besides the decisions.

// A Workspace is where a gate's calls run.
type Workspace struct {
	Dir, Home string
	// Config is the user's folder of settings, ~/.claude, or "".
	Config string
	// Env is the gate's environment, with the "env" of the settings.
	Env []string
	// Files are the settings files in force, from the highest rank to the lowest.
	Files []string
	// Sources are the user's and the folder's settings that the gate reads.
	Sources []Source
	// Planning is set if the gate, or one above it, is in plan mode.
	Planning bool
}

// Workspace returns where the gate's calls run.
func (g *Gate) Workspace() Workspace {
	s := g.state.Load()
	ws := Workspace{Dir: g.env.Dir, Home: g.env.Home, Config: g.places.Config, Env: slices.Concat(g.opts.Env, s.settings.Env), Sources: g.sources()}
	for at := g; at != nil; at = at.parent {
		ws.Planning = ws.Planning || at.modeIn(s) == Plan
	}
	for _, f := range s.files {
		ws.Files = append(ws.Files, f.Name)
	}
	return ws
}

// Trusted reports whether the working directory is trusted at present.
func (g *Gate) Trusted() bool { return g.isTrusted() }

// RunsCommandHooks reports whether the options and settings let hooks in the user's and the folder's files run.
func (g *Gate) RunsCommandHooks() bool {
	return !g.opts.NoCommandHooks && !g.state.Load().settings.HooksOff
}

// ForbidsServer returns the settings file that keeps an MCP server from being
// used, or "". The server has a command or a URL, and may come from .mcp.json.
func (g *Gate) ForbidsServer(name string, command []string, url string, fromProject bool) string {
	return settings.ForbidsServer(g.state.Load().files, settings.Server{Name: name, Command: command, URL: url}, fromProject)
}

// AutoRules are the "autoMode" settings: lists of sentences for a [Classifier]. A nil list is one that no file sets.
type AutoRules struct{ Environment, Allow, SoftDeny, HardDeny []string }

// AutoRules returns the "autoMode" of the user's, the managed and the given settings.
func (g *Gate) AutoRules() (AutoRules, error) {
	a, err := settings.MergeAuto(g.state.Load().files)
	return AutoRules{a.Environment, a.Allow, a.SoftDeny, a.HardDeny}, err
}
