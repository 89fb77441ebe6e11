package effect

import "io/fs"

// Kind says what an [Effect] does.
type Kind uint8

// The kinds of effect. Target's meaning follows each.
const (
	Unknown Kind = iota // something that cannot be known beforehand; Target says why
	Code                // shell code that cannot be read, so any rule might match; Target says why
	Limit               // input past a limit of the analysis; Target names the limit
	Use                 // the tool's own work, of the effect's Class
	Script              // a command line that the gate turns into further effects
	Run                 // a program; see Command
	Env                 // the value of the environment variable Target
	Fetch               // the URL Target
	Enter               // the folder Target becomes the current one
	List                // the names in Target, or its metadata
	Read                // the contents of Target
	Write               // Target is created or changed
	Remove              // Target is removed
	Mention             // Target is named to something that may read or write it
)

// IsPath reports whether an effect of this kind has a path as its target.
func (k Kind) IsPath() bool { return k >= Enter }

// Modifies reports whether an effect of this kind changes its path.
func (k Kind) Modifies() bool { return k == Write || k == Remove }

// Class says what a program or tool does beyond the effects listed for it.
type Class uint8

// The classes. The zero value is the least trusted.
const (
	Changes  Class = iota // anything at all
	Edits                 // only changes the files listed, as mkdir and mv do
	Observes              // changes nothing, but uses the network or shows the environment
	Harmless              // local and read-only
)

// And returns the class of something that does the work of both classes.
func (c Class) And(other Class) Class {
	if min(c, other) == Edits && max(c, other) == Observes {
		return Changes
	}
	return min(c, other)
}

// Effect is one thing that a call does.
type Effect struct {
	Kind Kind
	// Class applies to Use.
	Class Class
	// Perhaps marks an effect that may not happen: a deny rule that matches it asks.
	Perhaps bool
	// Implied marks an effect that needs no approval beyond that of its Command.
	Implied bool
	// Redirect marks a shell redirection, which no Bash rule covers.
	Redirect bool
	// Link marks an effect on a symbolic link itself rather than on what it points to.
	Link bool
	// Sweep marks the removal of everything in Target, as in "rm dir/*".
	Sweep bool

	// Target depends on Kind. A path keeps its ".." elements, because what they
	// mean depends on links. It may hold gaps: see [Known].
	Target string
	// Text is the part of the call that has this effect, as it was written.
	Text string
	// Tree is set when the effect extends to what lies below Target.
	Tree *Tree
	// Command is the program that is run, or that has this effect.
	Command *Command
}

// Tree says which files below a folder an effect reaches.
type Tree struct {
	// Filter is given each path relative to the folder, "." first. It reports
	// whether the entry is reached and whether a folder is entered. Nil reaches all.
	Filter func(rel string, typ fs.FileMode) (reach, enter bool)
	// Links says what happens to the symbolic links that are found.
	Links Links
	// Deep is set when all that lies below a reached folder is reached too.
	Deep bool
	// Picked is set when the entries are handed to another program by name.
	Picked bool
	// From, when set, is the folder whose entries are copied to the effect's target.
	From string
	// Without returns the arguments that make the same command leave a name out.
	Without func(name string, dir bool) string
}

// Links says how a [Tree] treats symbolic links.
type Links uint8

// The ways to treat a link.
const (
	KeepLinks   Links = iota // a link is only a name
	OpenLinks                // a link that is reached is opened
	FollowLinks              // and links to folders are entered
)

// Reads declares that a tool reads a file. Paths may be relative to the gate's directory.
func Reads(path string) Effect { return Effect{Kind: Read, Target: path, Text: path} }

// Searches declares that a tool reads every file below a folder.
func Searches(path string) Effect {
	return Effect{Kind: Read, Target: path, Text: path, Tree: &Tree{Links: OpenLinks}}
}

// Lists declares that a tool lists the names in a folder.
func Lists(path string) Effect { return Effect{Kind: List, Target: path, Text: path} }

// Writes declares that a tool creates or changes a file.
func Writes(path string) Effect { return Effect{Kind: Write, Target: path, Text: path} }

// Removes declares that a tool removes a file, or a folder with all that it holds.
func Removes(path string) Effect {
	return Effect{Kind: Remove, Target: path, Text: path, Link: true, Tree: &Tree{}}
}

// Runs declares that a tool runs a Bash command line.
func Runs(line string) Effect { return Effect{Kind: Script, Target: line, Text: line} }

// Fetches declares that a tool reads a URL.
func Fetches(url string) Effect { return Effect{Kind: Fetch, Target: url, Text: url} }

// Uses declares work that is none of the above: [Harmless] for a pure
// computation, [Observes] for a remote read, [Changes] for anything else.
func Uses(class Class) Effect { return Effect{Kind: Use, Class: class} }
