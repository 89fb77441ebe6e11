package sandbox

import (
	"path"
	"slices"
	"strings"

	"github.com/callgate/callgate/internal/paths"
)

// Explain returns the likely ways in which the sandbox stopped a command, given
// its output. The kernel does not say what it has refused, so this goes by the messages of programs.
func (b *Box) Explain(output string) []string {
	const shown = 5
	causes := b.Refused()
	if p := b.plan; p.Places != nil {
		for line := range strings.Lines(output) {
			if cause := p.explain(line); cause != "" && len(causes) < shown && !slices.Contains(causes, cause) {
				causes = append(causes, cause)
			}
		}
	}
	return causes
}

func (p *Plan) explain(line string) string {
	folded := strings.ToLower(line)
	says := func(phrases ...string) bool {
		return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(folded, phrase) })
	}
	frozen := says("read-only file system", "erofs", "resource busy", "ebusy", "is a directory", "eisdir")
	if frozen || says("permission denied", "eacces", "no such file", "enoent", "cannot find module", "regular files", "unsupported file type") {
		for word := range strings.FieldsFuncSeq(line, func(r rune) bool { return strings.ContainsRune(" \t\n:,'\"`‘’()[]", r) }) {
			name := paths.Real(paths.Join(p.dirs[0], word))
			// A word with no slash is a path only if a place has that name, perhaps in another folder.
			if i := slices.IndexFunc(p.Places, func(place Place) bool { return place.Access != Writable && path.Base(place.Path) == word }); i >= 0 && p.marks[name] == nil {
				name = p.Places[i].Path
			} else if i < 0 && !strings.ContainsAny(word, "/.") {
				continue
			}
			access, why := p.access(name)
			missing := slices.ContainsFunc(p.Places, func(place Place) bool {
				return place.Missing && place.Access != Writable && paths.Within(place.Path, name)
			})
			if access == Hidden || access == ReadOnly && (missing && !says("no such file", "enoent") || frozen && !says("is a directory", "eisdir") && !isProgram(name)) {
				return name + " is " + string(access) + ": " + why
			}
		}
	}
	switch {
	case says("read-only file system", "erofs") && p.ws.Planning:
		return "all files are read-only: plan mode"
	case says("read-only file system", "erofs"):
		return "a path is read-only: it is denied, protected or outside the working directories"
	case says("(publickey", "host key verification"):
		if access, why := p.access(paths.Real(p.ws.Home + "/.ssh")); access == Hidden {
			return "~/.ssh is hidden: " + why
		}
	case says("no new privileges", "must be owned by uid 0", "bad owner or permissions"):
		return "in the sandbox, no program can gain privileges, and other users' files belong to nobody"
	case p.opts.DeniesOnly:
	case says("network is unreachable", "enetunreach", "name resolution", "could not resolve", "eai_again", "no such host", "connection refused", "econnrefused", "couldn't connect", "failed to connect"):
		return "the network is closed, but for sandbox.network.allowedDomains through the proxy in $HTTPS_PROXY"
	case says("socket", "listen", "connect") && says("operation not permitted", "eperm"):
		return "Unix sockets are closed, without sandbox.network.allowAllUnixSockets"
	}
	return ""
}

// isProgram reports whether a path is likely to be the program that complains, not what it complains of.
func isProgram(name string) bool {
	return strings.HasSuffix(path.Dir(name), "bin") && paths.Exists(name)
}
