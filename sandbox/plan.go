package sandbox

import (
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/callgate/callgate"
	"github.com/callgate/callgate/internal/paths"
	"github.com/callgate/callgate/policy"
)

// Access is what a command can do at a place.
type Access string

// The kinds of access.
const (
	Writable Access = "writable"
	ReadOnly Access = "read-only"
	Hidden   Access = "hidden"
)

// A Place is a path with all that lies below it, but for later places.
type Place struct {
	Path   string
	Access Access
	// Why names the rule or setting. It is empty for a folder that is only kept from being renamed.
	Why string
	// Missing is set if the path does not exist. It is covered, so that it cannot be created.
	Missing bool

	mode fs.FileMode
	// text, if set, is what the command sees in place of the file.
	text string
}

// A Plan is what a sandbox enforces.
type Plan struct {
	// Places begin with the root. A folder comes before what is in it.
	Places []Place
	// Hosts say what can be reached, denials first. They count only without [Options.DeniesOnly].
	Hosts []Host
	// Unset are the variables that are kept from the command.
	Unset []string
	// Notes say what the settings ask for that is not enforced.
	Notes []string

	opts     Options
	policy   *policy.Policy
	settings *callgate.SandboxSettings
	ws       callgate.Workspace
	// dirs are the working directories, resolved.
	dirs     []string
	resolver paths.Resolver
	marks    map[string]*mark
	watched  []watched
	network  *network
	// coversGit is set if an empty .git folder stands in the working directory.
	coversGit bool
}

// A mark is all that is said of one path. Each string is a reason, or "".
type mark struct {
	// hide and reopen: the nearer to a path wins, and of two at one path, reopen.
	hide, reopen string
	// A path is writable below a grant, unless it is below any deny, or a guard is nearer than a thaw.
	grant, deny, guard string
	thaw               bool
	// cover is set if the path must not be created either.
	cover bool
}

// maxPlaces is within bubblewrap's 9,000 arguments. Its time grows with their square.
const maxPlaces = 2000

func newPlan(gate *callgate.Gate, opts Options) *Plan {
	p := &Plan{opts: opts, policy: gate.Policy(), settings: gate.SandboxSettings(), ws: gate.Workspace(), marks: map[string]*mark{}}
	for _, dir := range append([]string{p.ws.Dir}, p.policy.Config().Directories...) {
		p.dirs = append(p.dirs, p.resolver.Real(dir))
	}
	p.resolver.Base = p.dirs[0]
	return p
}

// Describe returns what [Wrap] would enforce, and changes nothing.
func Describe(gate *callgate.Gate, opts Options) (*Plan, error) {
	p := newPlan(gate, opts)
	for _, ignored := range p.settings.Ignored {
		p.Notes = append(p.Notes, ignored.Error())
	}
	for _, e := range p.settings.List("credentials.envVars") {
		p.Unset = append(p.Unset, e.Value)
	}
	if !opts.DeniesOnly {
		p.planNetwork()
	}
	p.markWritable()
	denies, err := p.markDenied()
	if err != nil {
		return nil, err
	}
	if opts.DeniesOnly && !p.ws.Planning && !denies {
		return p, nil // with nothing to enforce, the command runs as it is
	}
	p.markGuarded()
	if access, why := p.access(p.dirs[0]); access == Hidden {
		return nil, fmt.Errorf("the sandbox would hide the working directory, because of %s: add it to sandbox.filesystem.allowRead", why)
	}
	if p.layOut(); len(p.Places) > maxPlaces {
		return nil, fmt.Errorf("the sandbox would have to cover more than %d paths, most of them for %s: name their folder instead", maxPlaces, p.commonestCause())
	}
	return p, nil
}

func (p *Plan) mark(name string) *mark {
	if p.marks[name] == nil {
		p.marks[name] = new(mark)
	}
	return p.marks[name]
}

// access returns what the marks come to at a resolved path, and why.
func (p *Plan) access(name string) (Access, string) {
	var shown, thawed bool
	var reopen, frozen, grant string
	for up := true; up; name, up = path.Dir(name), name != path.Dir(name) {
		m := p.marks[name]
		if m == nil {
			continue
		}
		if reopen, shown = cmp.Or(reopen, m.reopen), shown || m.reopen != ""; !shown && m.hide != "" {
			return Hidden, m.hide
		}
		if frozen = cmp.Or(frozen, m.deny); !thawed {
			frozen = cmp.Or(frozen, m.guard)
		}
		thawed, grant = thawed || m.thaw, cmp.Or(grant, m.grant)
	}
	if frozen == "" && grant != "" {
		return Writable, grant
	}
	if p.ws.Planning {
		return ReadOnly, "plan mode"
	}
	return ReadOnly, cmp.Or(frozen, reopen, "it is outside the working directories")
}

func (p *Plan) writable(name string) bool {
	access, _ := p.access(name)
	return access == Writable
}

// layOut turns the marks into the places at which access changes.
func (p *Plan) layOut() {
	places := map[string]Place{}
	for name, m := range p.marks {
		place := Place{Path: name}
		place.Access, place.Why = p.access(name)
		if above, _ := p.access(path.Dir(name)); name == "/" || above == place.Access || isKernels(name) {
			continue
		}
		if p.examine(&place); place.Missing && (!m.cover || !p.canCover(name)) {
			continue
		}
		places[name] = place
		// A folder that could be renamed would take the place away from the rule that names it.
		pin := place.Access != Writable && (!p.opts.DeniesOnly || m.hide != "" || m.deny != "")
		p.coversGit = p.coversGit || place.Missing && name == paths.Join(p.dirs[0], ".git")
		for dir := path.Dir(name); pin && dir != "/" && p.writable(dir) && (!p.opts.DeniesOnly || !paths.Within(dir, p.dirs[0])); dir = path.Dir(dir) {
			if _, placed := places[dir]; !placed {
				folder := Place{Path: dir, Access: Writable}
				p.examine(&folder)
				places[dir] = folder
			}
		}
	}
	p.keepFromGit(places)
	root := Place{Path: "/", mode: fs.ModeDir}
	root.Access, root.Why = p.access("/")
	places["/"] = root
	for _, name := range slices.Sorted(maps.Keys(places)) {
		p.Places = append(p.Places, places[name])
	}
}

// isKernels reports whether a path is in the folders that each sandbox has afresh.
func isKernels(name string) bool {
	return paths.Within("/proc", name) || paths.Within("/dev", name) && !strings.HasPrefix(name, "/dev/shm/")
}

func (p *Plan) examine(place *Place) {
	info, err := os.Lstat(place.Path)
	if place.Missing = err != nil || isVacant(place.Path, info); err == nil {
		place.mode = info.Mode()
	}
}

// canCover reports whether a missing path could be created, in a folder where a placeholder may stand.
func (p *Plan) canCover(name string) bool {
	dir := path.Dir(name)
	for !paths.Exists(dir) {
		dir = path.Dir(dir)
	}
	return p.writable(dir) && paths.IsDir(dir) && mayWrite(dir) && (!p.opts.DeniesOnly || p.isWorking(dir))
}

func (p *Plan) isWorking(name string) bool {
	return slices.ContainsFunc(p.dirs, func(dir string) bool { return paths.Within(dir, name) })
}

func (p *Plan) commonestCause() (most string) {
	counts := map[string]int{}
	for _, place := range p.Places {
		if counts[place.Why]++; place.Why != "" && (most == "" || counts[place.Why] > counts[most]) {
			most = place.Why
		}
	}
	return most
}
