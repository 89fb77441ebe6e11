package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/callgate/callgate/internal/paths"
)

// This file is the paths that no rule need name: those that hold the policy, or make other programs run code.

const (
	whyPolicy    = "it holds the permission settings, trust or the log"
	whyProtected = "a protected path, which can make other programs run code"
	// covered are the protected names that cannot be created. An empty folder of another's name would upset its tool.
	covered = ".git .claude .mcp.json .vscode .idea .gitconfig .bashrc .bash_profile .zshrc .zprofile .profile"
)

func (p *Plan) guard(name, why string, cover bool) {
	if !cover && !paths.Exists(name) {
		return
	}
	m := p.mark(p.follow(name, why))
	m.guard, m.cover = cmp.Or(m.guard, why), m.cover || cover
}

func (p *Plan) markGuarded() {
	if p.ws.Planning || p.settings.Is("filesystem.disabled", true) {
		return
	}
	// The folder is guarded, not its files: saving a file replaces it, which would take a cover off.
	for _, dir := range []string{paths.Join(p.dirs[0], ".claude"), p.ws.Config} {
		if dir != "" {
			p.guardSettings(dir)
		}
	}
	for _, name := range p.policy.Config().Guarded {
		p.guard(name, whyPolicy, !p.opts.DeniesOnly && p.writable(path.Dir(name)))
	}
	if p.opts.DeniesOnly {
		return
	}
	for _, dir := range p.dirs {
		p.guardFolder(dir)
	}
	if home := p.resolver.Real(cmp.Or(p.ws.Home, "/")); p.writable(home) {
		p.guardFolder(home)
	}
	p.guard(p.ws.Home+"/.config/git", whyProtected, false)
	if root := paths.GitRoot(p.dirs[0]); root != "" && paths.MainCheckout(root) != p.dirs[0] {
		p.guardRepository(paths.MainCheckout(root) + "/.git")
	}
}

func (p *Plan) guardSettings(dir string) {
	if p.guard(dir, whyPolicy, true); !p.opts.DeniesOnly {
		return
	}
	entries, _ := os.ReadDir(dir) // it may not exist
	for _, entry := range entries {
		if entry.IsDir() {
			p.mark(paths.Join(p.resolver.Real(dir), entry.Name())).thaw = true
		}
	}
}

func (p *Plan) guardFolder(dir string) {
	names := strings.Fields(covered)
	entries, err := paths.List(dir)
	if errors.Is(err, fs.ErrPermission) {
		p.mark(dir).guard = whyProtected + ", as the folder cannot be searched"
	}
	for _, entry := range entries {
		if name := entry.Name(); paths.IsProtected("/"+strings.ToLower(name)) && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	for _, name := range names {
		switch full := paths.Join(dir, name); {
		case name == ".git" && paths.Exists(full+"/HEAD"):
			p.guardRepository(full)
		case name == ".cargo" || name == ".yarn": // builds keep their caches in these
			for _, part := range []string{"config", "config.toml", "bin", "releases", "plugins"} {
				p.guard(full+"/"+part, whyProtected, false)
			}
		default:
			p.guard(full, whyProtected, true)
		}
	}
	// With a HEAD, git may take the folder for a bare repository. A cover would make "git diff HEAD" ambiguous.
	if head := paths.Join(dir, "HEAD"); !paths.Exists(head) {
		p.watched = append(p.watched, watched{path: head})
	}
}

// guardRepository guards all that can make git run a program, or take its configuration from elsewhere.
func (p *Plan) guardRepository(dir string) {
	if !paths.Exists(dir + "/HEAD") {
		return
	}
	for _, name := range []string{"config", "hooks", "commondir"} {
		p.guard(dir+"/"+name, whyProtected, true)
	}
	config, _ := paths.ReadFile(dir+"/config", 1<<20) // without one, the extension is off
	perWorktree := strings.Contains(strings.ToLower(string(config)), "worktreeconfig")
	p.guard(dir+"/config.worktree", whyProtected, perWorktree)
	for _, inner := range []string{"modules/*/config", "modules/*/hooks", "worktrees/*/gitdir", "worktrees/*/commondir"} {
		names, _ := filepath.Glob(paths.Escape(dir) + "/" + inner) // the pattern is valid
		for _, name := range names {
			if p.guard(name, whyProtected, false); path.Base(name) == "gitdir" {
				p.guard(path.Dir(name)+"/config.worktree", whyProtected, perWorktree)
			}
		}
	}
}

// standIn returns the text of a file that covers a missing path and means the same
// as its absence. Otherwise the cover is an empty folder, which git passes over.
func standIn(name, home string) (text string, isFile bool) {
	dir, base := path.Split(name)
	switch inGit := strings.Contains(dir, "/.git/"); {
	case inGit && base == "commondir":
		return ".\n", true
	case inGit && base != "hooks" && base != "info":
		return "", true
	case path.Clean(dir) != home || !paths.IsProtectedFile(base):
		return "", false
	case base == ".bash_profile":
		return "[ ! -r ~/.profile ] || . ~/.profile\n", true
	case path.Ext(base) == ".json":
		return "{}\n", true
	}
	return "", true
}

// keepFromGit lists hidden files among those that git ignores, as "git add -A" would fail on them.
func (p *Plan) keepFromGit(places map[string]Place) {
	root := paths.GitRoot(p.dirs[0])
	var lines []string
	for name, place := range places {
		if rel, ok := paths.Below(root, name); ok && root != "" && place.Access == Hidden && !place.mode.IsDir() && !strings.Contains(rel, "\n") {
			lines = append(lines, "/"+paths.Escape(rel))
		}
	}
	if lines == nil {
		return
	}
	exclude := Place{Path: paths.MainCheckout(root) + "/.git/info/exclude", Access: ReadOnly}
	if access, _ := p.access(exclude.Path); access == Hidden || p.resolver.Real(exclude.Path) != exclude.Path {
		return
	}
	if text, err := paths.ReadFile(exclude.Path, 1<<20); err == nil {
		exclude.text = string(text) + "\n" + strings.Join(lines, "\n") + "\n"
		places[exclude.Path] = exclude
	}
}

// A watched path cannot be covered, so it is put right afterwards. It is a link to target or, with none, a HEAD that is absent.
type watched struct{ path, target string }

func (p *Plan) watch(link string) {
	if target, err := os.Readlink(link); err == nil && !p.opts.DeniesOnly && !slices.Contains(p.watched, watched{link, target}) {
		p.watched = append(p.watched, watched{link, target})
	}
}

// undo puts back the watched paths. What took their place is renamed, not removed.
func (p *Plan) undo() (errs error) {
	for _, w := range p.watched {
		target, _ := os.Readlink(w.path) // anything but a link has no target
		dir := path.Dir(w.path)
		if !p.writable(paths.Real(dir)) || w.target != "" && target == w.target || w.target == "" && !isHead(w.path) {
			continue
		}
		aside, err := os.MkdirTemp(dir, path.Base(w.path)+".undone-")
		if err == nil && os.Rename(w.path, aside+"/"+path.Base(w.path)) != nil {
			err = os.Remove(aside)
		}
		if err == nil && w.target != "" {
			err = os.Symlink(w.target, w.path)
		}
		errs = errors.Join(errs, fmt.Errorf("%s is protected, and was changed while the command ran: that is undone", w.path), err)
	}
	return errs
}

// isHead reports whether git could take a file for a repository's HEAD.
func isHead(name string) bool {
	dir := path.Dir(name)
	return paths.Exists(name) && (paths.Exists(dir+"/commondir") || paths.IsDir(dir+"/objects") && paths.IsDir(dir+"/refs"))
}
