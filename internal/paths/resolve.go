// Package paths resolves, matches and walks file paths. All paths are absolute
// and use forward slashes unless a comment says otherwise.
package paths

import (
	"errors"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"
)

// maxLinks is the number of links that Linux follows in one path.
const maxLinks = 40

// MaxLength is twice the longest path that Linux takes.
const MaxLength = 8192

// errLoop is returned for a path whose symbolic links never end.
var errLoop = errors.New("too many levels of symbolic links")

// IsAbs reports whether p does not depend on the current folder.
func IsAbs(p string) bool { return strings.HasPrefix(p, "/") || filepath.IsAbs(p) }

// Join makes p absolute. It keeps "..", whose meaning depends on links.
func Join(dir, p string) string {
	p = filepath.ToSlash(p)
	switch {
	case IsAbs(p):
		return p
	case p == "." || p == "":
		return dir
	case strings.HasSuffix(dir, "/"):
		return dir + p
	}
	return dir + "/" + p
}

// ExpandHome replaces a leading "~" element with home.
func ExpandHome(p, home string) string {
	if home != "" && (p == "~" || strings.HasPrefix(p, "~/")) {
		return home + p[1:]
	}
	return p
}

// Below returns the rest of the clean path p if it is dir or lies below it.
func Below(dir, p string) (rel string, ok bool) {
	dir = strings.TrimSuffix(dir, "/")
	rest, ok := strings.CutPrefix(p, dir)
	if !ok || rest == "" {
		return "", ok
	}
	return rest[1:], rest[0] == '/'
}

// Within reports whether the clean path p is dir or lies below it.
func Within(dir, p string) bool {
	_, ok := Below(dir, p)
	return ok
}

// IsDir reports whether p is a folder, or a link to one.
func IsDir(p string) bool {
	info, err := os.Stat(p)
	return err == nil && info.IsDir()
}

// Exists reports whether p has a directory entry.
func Exists(p string) bool {
	_, err := os.Lstat(p)
	return err == nil
}

// A Resolver follows symbolic links as the kernel does, and also through parts
// of a path that do not exist yet. It remembers the folders that it has seen,
// so it serves one decision only. The zero value is ready to use.
type Resolver struct {
	// Base is a folder that is known to have no link in its path.
	Base string
	// Links are links that do not exist yet, by resolved path. They hide what is on disk.
	Links map[string]string

	// seen holds the targets of folders on the way: "" for one that is no link.
	seen []sighting
}

// Resolve returns the place that p leads to.
func (r *Resolver) Resolve(p string) (string, error) {
	done, rest := r.start(p)
	for links := 0; rest != ""; {
		var name string
		name, rest, _ = strings.Cut(rest, "/")
		switch name {
		case "", ".":
			continue
		case "..":
			done = done[:max(strings.LastIndexByte(done, '/'), len(filepath.VolumeName(done)))]
			continue
		}
		next := done + "/" + name
		target := r.readlink(next, rest != "")
		if target == "" {
			done = next
			continue
		}
		if links++; links > maxLinks {
			return "", errLoop
		}
		if IsAbs(target) {
			done, target = r.start(target)
		}
		rest = target + "/" + rest
	}
	if done == filepath.VolumeName(done) {
		done += "/"
	}
	return done, nil
}

// ResolveParent is like Resolve, but a final link stands for itself.
func (r *Resolver) ResolveParent(p string) (string, error) {
	dir, name := path.Split(p)
	if name == "" || name == "." || name == ".." {
		return r.Resolve(p)
	}
	dir, err := r.Resolve(dir)
	return Join(dir, name), err
}

// start splits p into a resolved beginning, without a final slash, and the rest.
func (r *Resolver) start(p string) (done, rest string) {
	if rel, ok := Below(r.Base, p); ok && len(r.Base) > 1 {
		return r.Base, rel
	}
	volume := filepath.VolumeName(p)
	return volume, p[len(volume):]
}

type sighting struct{ path, target string }

// readlink returns "" for anything but a link.
func (r *Resolver) readlink(p string, remember bool) string {
	const remembered = 32
	if target, ok := r.Links[p]; ok {
		return target
	}
	for _, s := range r.seen {
		if s.path == p {
			return s.target
		}
	}
	var buffer [256]byte
	n, _ := syscall.Readlink(p, buffer[:]) // os.Readlink allocates for each error, and most calls end in one
	target := string(buffer[:max(n, 0)])
	if n == len(buffer) {
		target, _ = os.Readlink(p)
	}
	if target = filepath.ToSlash(target); remember && len(r.seen) < remembered {
		r.seen = append(r.seen, sighting{p, target})
	} else if remember {
		r.seen[len(p)%remembered] = sighting{p, target}
	}
	return target
}

// Real resolves p once, and only cleans it if its links loop.
func Real(p string) string { return new(Resolver).Real(p) }

// Real is like Resolve, but only cleans a path whose links loop.
func (r *Resolver) Real(p string) string {
	resolved, err := r.Resolve(p)
	if err != nil {
		return path.Clean(p)
	}
	return resolved
}
