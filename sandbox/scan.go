package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/callgate/callgate/internal/paths"
)

// The kernel knows no wildcards, so what they match is looked for at each start.
const (
	maxScanned = 2_000_000
	// maxOutside bounds the search beyond the working directories, where a pattern may take in the whole disk.
	maxOutside = 200_000
)

// A search is for the paths that one pattern matches, in any case, as rules do.
type search struct {
	folded paths.Pattern
	base   string
	// hint is text that the name of each match holds.
	hint, why string
	found     func(name string)
}

func newSearch(pattern paths.Pattern, why string, found func(name string)) *search {
	s := &search{folded: pattern.Folded(), base: pattern.Base, why: why, found: found}
	if last := s.folded.Segments[len(pattern.Segments)-1]; !strings.ContainsAny(last, `[\`) {
		for part := range strings.FieldsFuncSeq(last, func(r rune) bool { return r == '*' || r == '?' }) {
			if len(part) > len(s.hint) {
				s.hint = part
			}
		}
	}
	return s
}

// A folder is one to be listed, with the searches that may find something in it.
type folder struct {
	path     string
	searches []*search

	entries int
	err     error
	hits    []hit
	below   []*folder
}

type hit struct {
	path string
	by   *search
}

// scan goes down one level at a time, so that what it gives up on is the deepest.
func (p *Plan) scan(searches []*search) error {
	var level []*folder
	for _, s := range searches {
		i := slices.IndexFunc(level, func(f *folder) bool { return f.path == s.base })
		if i < 0 {
			i, level = len(level), append(level, &folder{path: s.base})
		}
		level[i].searches = append(level[i].searches, s)
	}
	reopens := p.settings.Get("filesystem.allowRead").Value != ""
	for scanned, outside := 0, 0; len(level) > 0; {
		listAll(level)
		var next []*folder
		for _, f := range level {
			if scanned += f.entries; !p.isWorking(f.path) {
				outside += f.entries
			}
			for _, h := range f.hits {
				h.by.found(h.path)
			}
			if errors.Is(f.err, fs.ErrPermission) && isOurs(f.path) { // a command could unlock it
				p.mark(f.path).hide = f.searches[0].why + ", as the folder cannot be searched"
			}
			next = append(next, f.below...)
		}
		if scanned > maxScanned {
			return fmt.Errorf("the sandbox would have to search more than %d files for %s: write the path out", maxScanned, level[0].searches[0].why)
		}
		level = slices.DeleteFunc(next, func(f *folder) bool {
			if m := p.marks[f.path]; m != nil && m.hide != "" && !reopens || isKernels(f.path) || f.path == "/sys" {
				return true
			}
			if outside <= maxOutside || p.isWorking(f.path) || slices.ContainsFunc(p.dirs, func(dir string) bool { return paths.Within(f.path, dir) }) {
				return false
			}
			if note := fmt.Sprintf("outside the working directories, %s is enforced only on the topmost %d files", f.searches[0].why, maxOutside); !slices.Contains(p.Notes, note) {
				p.Notes = append(p.Notes, note)
			}
			return true
		})
	}
	return nil
}

func listAll(folders []*folder) {
	var taken atomic.Int64
	work := func() {
		for i := taken.Add(1); i <= int64(len(folders)); i = taken.Add(1) {
			folders[i-1].list()
		}
	}
	var wg sync.WaitGroup
	for range min(len(folders)/8, runtime.GOMAXPROCS(0)-1) {
		wg.Go(work)
	}
	work()
	wg.Wait()
}

func (f *folder) list() {
	var entries []os.DirEntry
	entries, f.err = paths.List(f.path)
	f.entries = len(entries)
	for _, entry := range entries {
		name := strings.ToLower(entry.Name())
		for _, s := range f.searches {
			if !strings.Contains(name, s.hint) {
				continue
			}
			if full := paths.Join(f.path, entry.Name()); s.folded.Matches(strings.ToLower(full)) {
				f.hits = append(f.hits, hit{full, s})
			}
		}
		if entry.IsDir() {
			f.enter(paths.Join(f.path, entry.Name()))
		}
	}
}

func (f *folder) enter(dir string) {
	live := f.searches
	ended := func(s *search) bool { return s.folded.Segments[0] != "**" && !s.folded.MayHold(strings.ToLower(dir)) }
	if slices.ContainsFunc(live, ended) {
		live = slices.DeleteFunc(slices.Clone(live), ended)
	}
	if len(live) > 0 {
		f.below = append(f.below, &folder{path: dir, searches: live})
	}
}
