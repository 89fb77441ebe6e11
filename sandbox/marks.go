package sandbox

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/callgate/callgate/effect"
	"github.com/callgate/callgate/internal/paths"
	"github.com/callgate/callgate/internal/proc"
	"github.com/callgate/callgate/internal/settings"
)

// This file turns rules and settings into marks.

func (p *Plan) confinesWrites() bool {
	return !p.opts.DeniesOnly && !p.settings.Is("filesystem.disabled", true)
}

func (p *Plan) markWritable() {
	if p.ws.Planning {
		return
	}
	for _, dir := range p.dirs {
		*p.mark(dir) = mark{grant: "a working directory", thaw: true}
	}
	if !p.confinesWrites() {
		p.mark("/").grant = "writes are not confined"
		return
	}
	if p.opts.TempDir != "" {
		p.mark(p.resolver.Real(p.opts.TempDir)).grant = "the temporary folder"
	}
	// What lies in a working directory needs no grant, and may have been swapped for a link.
	grant := func(pattern paths.Pattern, why string, thaw bool) {
		switch name := p.resolver.Real(pattern.Base); {
		case p.isWorking(pattern.Base) || paths.Within(p.ws.Dir, pattern.Base):
		case pattern.Segments != nil:
			p.Notes = append(p.Notes, why+" grants no writes: it has a wildcard")
		case !paths.Exists(name):
			p.Notes = append(p.Notes, why+" grants no writes: the path does not exist")
		case thaw || name == pattern.Base: // a rule follows no link
			m := p.mark(name)
			m.grant, m.thaw = cmp.Or(m.grant, why), m.thaw || thaw
		}
	}
	for _, e := range p.settings.List("filesystem.allowWrite") {
		grant(p.patternOf(e), e.String(), true)
	}
	for _, b := range p.policy.Bounds(effect.Allow, effect.Write) {
		if p.settings.Admits("filesystem.allowWrite", b.Rule.Source) {
			grant(split(b.Target), b.Rule.String(), false)
		}
	}
	if root := p.dirs[0]; paths.MainCheckout(root) != root {
		p.mark(paths.MainCheckout(root) + "/.git").grant = "the repository of this worktree"
	}
}

// patternOf reads a path in the sandbox's settings, where one slash means the root.
func (p *Plan) patternOf(e settings.Entry) paths.Pattern {
	base, glob := cmp.Or(e.Root, p.ws.Dir), strings.TrimSuffix(e.Value, "/**")
	for _, home := range []string{"~", "$HOME", "${HOME}"} {
		if rest, ok := paths.Below(home, glob); ok {
			base, glob = p.ws.Home, rest
		}
	}
	if strings.HasPrefix(e.Value, "/") {
		base = "/"
	}
	return split(path.Join("/", paths.Escape(p.resolver.Real(base)), glob))
}

// split returns the pattern of an absolute glob, with all its leading literal names in Base.
func split(glob string) paths.Pattern {
	pattern, _ := paths.NewPattern("/", glob) // one that is too deep matches nothing
	for len(pattern.Segments) > 0 && isLiteral(pattern.Segments[0]) {
		pattern.Base, pattern.Segments = paths.Join(pattern.Base, paths.Unescape(pattern.Segments[0])), pattern.Segments[1:]
	}
	if len(pattern.Segments) == 0 {
		pattern.Segments = nil
	}
	return pattern
}

func isLiteral(segment string) bool {
	return !paths.HasMeta(segment) || paths.Escape(paths.Unescape(segment)) == segment
}

// markDenied marks what is hidden, reopened and frozen, and reports whether the settings deny any path.
func (p *Plan) markDenied() (bool, error) {
	var searches []*search
	add := func(pattern paths.Pattern, why string, apply func(name string)) {
		if pattern.Segments == nil || pattern.Matches(pattern.Base) {
			apply(pattern.Base)
			return
		}
		// A bare name stands for one at any depth. Only the topmost can be covered before it exists.
		if last := pattern.Segments[len(pattern.Segments)-1]; len(pattern.Segments) == 2 && pattern.Segments[0] == "**" && isLiteral(last) {
			apply(paths.Join(pattern.Base, paths.Unescape(last)))
		}
		pattern.Base = p.resolver.Real(pattern.Base)
		searches = append(searches, newSearch(pattern, why, apply))
	}
	for _, e := range p.settings.List("filesystem.allowRead") {
		add(p.patternOf(e), e.String(), func(name string) { p.reopen(name, e.String()) })
	}
	denies := false
	for _, kind := range []effect.Kind{effect.Read, effect.Write} {
		for _, b := range p.policy.Bounds(effect.Deny, kind) {
			denies = true
			add(split(b.Target), b.Rule.String(), func(name string) {
				if rule := p.policy.Denies(kind, name); rule != nil { // it may be exempt
					p.forbid(name, rule.String(), kind == effect.Read, true)
				}
			})
		}
	}
	for _, e := range p.settings.List("filesystem.denyRead", "credentials.files", "filesystem.denyWrite") {
		denies = true
		writes := e.Key == "filesystem.denyWrite"
		add(p.patternOf(e), e.String(), func(name string) { p.forbid(name, e.String(), !writes, writes) })
	}
	if config := p.policy.Config(); config.BlockReads && !p.opts.DeniesOnly {
		p.blockReads(config.ReadExempt)
	}
	if !denies {
		return false, nil
	}
	return true, p.scan(searches)
}

// forbid marks the place that a path leads to. What may not be read by a rule may not be replaced either.
func (p *Plan) forbid(name, why string, hide, freeze bool) {
	m := p.mark(p.follow(name, why))
	if hide {
		m.hide = cmp.Or(m.hide, why)
	}
	if freeze {
		m.deny, m.cover = cmp.Or(m.deny, why), m.cover || !hide
	}
}

// follow resolves a path that must stay as it is. It sees to the ways in which
// a command could get round a cover: a link, and a folder that it can unlock.
func (p *Plan) follow(name, why string) string {
	for dir := name; dir != "/" && dir != "." && !p.isDir(dir); dir = path.Dir(dir) {
		if info, err := os.Lstat(dir); err == nil && info.Mode()&fs.ModeSymlink != 0 {
			p.watch(dir)
		}
	}
	name = p.resolver.Real(name)
	dir, locked := name, false
	_, err := os.Lstat(dir)
	for ; errors.Is(err, fs.ErrPermission); _, err = os.Lstat(dir) {
		dir, locked = path.Dir(dir), true
	}
	for !locked && !paths.Exists(dir) {
		dir = path.Dir(dir)
	}
	switch {
	case dir == name || !isOurs(dir) || !paths.IsDir(dir):
	case locked:
		p.mark(dir).hide = why + ", as the folder cannot be searched"
	case !mayWrite(dir):
		p.mark(dir).guard = why + ", as no cover can be put in the folder"
	}
	return name
}

func (p *Plan) isDir(name string) bool { return slices.Contains(p.dirs, name) }

// reopen follows no link in a working directory, where a command may have put it.
func (p *Plan) reopen(name, why string) {
	resolved := p.resolver.Real(name)
	if link, err := p.resolver.ResolveParent(name); err == nil && (resolved == name || !p.isWorking(name)) {
		p.mark(link).reopen, p.mark(resolved).reopen = why, why
	}
}

// blockReads hides the places that hold people's files. Programs need the system's own.
func (p *Plan) blockReads(exempt []string) {
	const why = "blockReadsOutsideWorkingDirectories"
	for _, dir := range []string{p.ws.Home, "/home", "/root", "/mnt", "/media", "/srv", "/tmp", "/var/tmp"} {
		if dir != "" && dir != "/" && !p.isWorking(dir) {
			m := p.mark(p.resolver.Real(dir))
			m.hide = cmp.Or(m.hide, why)
		}
	}
	open := slices.Concat(p.dirs, exempt)
	for name, m := range p.marks {
		if m.grant != "" && name != "/" {
			open = append(open, name)
		}
	}
	for _, name := range open {
		if _, cause := p.access(p.resolver.Real(name)); cause == why {
			p.reopen(name, "it may be read")
		}
	}
}

// memoryTemp is in the /dev that each confined sandbox has afresh.
const memoryTemp = "/dev/shm/tmp"

// scratchVariables points temporary files, and the caches that cannot be written, at the temporary folder.
func (p *Plan) scratchVariables(env []string) (set []string) {
	if p.Places == nil || p.Places[0].Access == Writable {
		return nil
	}
	temp := memoryTemp
	if p.opts.TempDir != "" && !p.ws.Planning {
		temp = p.opts.TempDir
	}
	set = []string{"TMPDIR=" + temp}
	value := func(name, otherwise string) string {
		v, _ := proc.Getenv(env, name)
		return cmp.Or(v, otherwise)
	}
	caches := value("XDG_CACHE_HOME", p.ws.Home+"/.cache")
	for _, cache := range [][2]string{{"XDG_CACHE_HOME", caches}, {"GOCACHE", caches + "/go-build"}, {"PIP_CACHE_DIR", caches + "/pip"},
		{"UV_CACHE_DIR", caches + "/uv"}, {"npm_config_cache", p.ws.Home + "/.npm"}} {
		dir := value(cache[0], cache[1])
		if !p.writable(p.resolver.Real(paths.Join(p.dirs[0], dir))) {
			dir = temp + "/cache/" + path.Base(cache[1])
		}
		set = append(set, cache[0]+"="+dir)
	}
	if p.coversGit { // go build takes an empty .git for a broken repository
		set = append(set, strings.TrimSpace("GOFLAGS=-buildvcs=false "+value("GOFLAGS", "")))
	}
	return set
}
