package tools

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/callgate/callgate/internal/paths"
	"github.com/callgate/callgate/model"
)

// A walker visits the files below a folder that the policy lets a search tool see. It follows no link.
type walker struct {
	// hides reports whether a rule keeps a path from the tool.
	hides func(p string) bool
	// wants reports whether an entry is of use, or a folder worth entering.
	wants func(p string, isDir bool) bool
	// visit gets the files of one folder, and must close it. It ends the walk by returning false.
	visit func(dir bulkReader, at string, files []fs.DirEntry) bool
}

func newWalker(tool string, use Use) walker {
	policy := use.Gate.Policy()
	// The path that was asked for has been approved, even if a rule asks about it.
	approved := policy.AsksOnly(tool, use.Path)
	return walker{hides: func(p string) bool { return policy.Hides(tool, p) && (!approved || !policy.AsksOnly(tool, p)) }}
}

func (w walker) walk(ctx context.Context, dir *os.Root, at string) bool {
	defer dir.Close()
	reader, err := newBulkReader(dir, at)
	if err != nil {
		return true // what cannot be listed is passed over
	}
	entries, _ := reader.list()
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	var files []fs.DirEntry
	var folders []string
	for _, entry := range entries {
		switch p := paths.Join(at, entry.Name()); {
		case entry.Name() == ".git" || !w.wants(p, entry.IsDir()) || w.hides(p):
		case entry.IsDir():
			folders = append(folders, entry.Name())
		default:
			files = append(files, entry)
		}
	}
	if len(files) == 0 {
		reader.Close()
	} else if !w.visit(reader, at, files) {
		return false
	}
	for _, name := range folders {
		if sub, err := enter(dir, name, false); err == nil && !w.walk(ctx, sub, paths.Join(at, name)) || ctx.Err() != nil {
			return false
		}
	}
	return true
}

// shown returns a path from the working directory, if it is in it.
func shown(dir, p string) string {
	if rel, ok := paths.Below(dir, p); ok && rel != "" {
		return rel
	}
	return p
}

const maxPaths = 100

var globTool = Tool{
	Name: "Glob", ReadOnly: true,
	Description: "Finds files by a pattern such as src/**/*.{ts,js}. It returns up to 100 paths, the newest first.",
	Schema:      Schema("pattern string", "path? string The folder to look in, if not the working directory"),
	Run:         glob,
}

func glob(ctx context.Context, use Use) (model.Content, error) {
	type match struct {
		path string
		time time.Time
	}
	ws := use.Gate.Workspace()
	globs, _ := paths.ExpandBraces(use.Input.String("pattern")) // the gate has refused too many
	var found []match
	for _, glob := range globs {
		pattern, err := globPattern(paths.ExpandHome(glob, ws.Home), use)
		if err != nil {
			return nil, err
		}
		root := pattern.Base
		if pattern.Segments == nil {
			root = path.Dir(root)
		}
		dir, err := openDir(root, false)
		if err != nil {
			continue // nothing is there to match
		}
		w := newWalker("Glob", use)
		w.wants = func(p string, isDir bool) bool { return isDir && pattern.MayHold(p) || !isDir && pattern.Matches(p) }
		w.visit = func(dir bulkReader, at string, files []fs.DirEntry) bool {
			defer dir.Close()
			for _, file := range files {
				p := paths.Join(at, file.Name())
				if info, err := file.Info(); err == nil && (info.Mode().IsRegular() || !use.Gate.Hides("Glob", p)) {
					found = append(found, match{p, info.ModTime()})
				}
			}
			return true
		}
		w.walk(ctx, dir, root)
	}
	slices.SortFunc(found, func(a, b match) int { return cmp.Or(b.time.Compare(a.time), strings.Compare(a.path, b.path)) })
	found = slices.CompactFunc(found, func(a, b match) bool { return a.path == b.path })
	var b strings.Builder
	dir := paths.Real(ws.Dir)
	for _, m := range found[:min(len(found), maxPaths)] {
		b.WriteString(shown(dir, m.path) + "\n")
	}
	if len(found) > maxPaths {
		fmt.Fprintf(&b, "(%d more: narrow the pattern.)", len(found)-maxPaths)
	}
	return text(cmp.Or(b.String(), "No files match."), context.Cause(ctx))
}

// globPattern anchors a glob at the folder that was judged, unless it is absolute. A
// name without a slash is looked for at any depth.
func globPattern(glob string, use Use) (paths.Pattern, error) {
	base := use.Path
	if paths.IsAbs(glob) {
		base = "/"
		if rel, ok := paths.Below(use.Gate.Workspace().Dir, glob); ok {
			base, glob = paths.Real(use.Gate.Workspace().Dir), rel
		}
	} else if !strings.Contains(glob, "/") {
		glob = "**/" + glob
	}
	pattern, ok := paths.NewPattern(base, glob)
	if !ok || slices.Contains(pattern.Segments, "..") {
		return pattern, fmt.Errorf("the pattern %q is too deep, or has \"..\" after a wildcard", glob)
	}
	pattern.Base = path.Clean(pattern.Base)
	return pattern, nil
}
