package effect

import "strings"

// Command is one run of a program. Its words may hold gaps: see [Known].
type Command struct {
	// Args are the words that the program receives, its own name first.
	Args []string
	// Name is the program without its folder.
	Name string
	// Short is Args without the options that stand before the subcommand, if there are any.
	Short []string
	// Flags are the options, each under one spelling.
	Flags []Flag
	// Operands are the subcommands, then the other words that are not options.
	Operands []string
	// Assigns are the NAME=value words that stand before the program.
	Assigns []string
	// Risky are the variables set in the line, as NAME=value, that can change what the program does.
	Risky []string

	// Text is the command as written, and Statement adds its redirections.
	// Both are empty for a wrapper's payload.
	Text, Statement string
	// Repo is the folder from which git looks for its repository. Class holds
	// only if that search ends at a .git entry.
	Repo string
	// Parent is the wrapper that runs this command.
	Parent *Command

	// Seq counts the line's simple commands. A payload has that of its wrapper.
	Seq int
	// Pipeline is shared by the stages of one pipeline, and is 0 outside any.
	Pipeline int
	// After is the operator that joins this command to the one before it.
	After string
	// Stem is how many of Args name the operation, as "npm run build" does.
	// It is 0 if no wildcard should follow, as when the arguments are code, and
	// -1 if even the exact command would allow any code.
	Stem int
	// Loose has bit i set if Operands[i] may be the value of an unknown option.
	Loose uint64

	Class Class
	// Wraps is set when the program does nothing but run its payload, as timeout does.
	Wraps bool
	// Runner is set when the program is there to run what it is given, as sudo and
	// npx are. A wildcard rule for any other program, such as find, does not cover what that runs.
	Runner bool
	// SameAsShort is set when the options missing from Short do not alter what is done.
	SameAsShort bool
	// Files is set when all operands are files, in an order that does not matter.
	Files bool
	// OpenFlags is set when a word that cannot be known may hold further options.
	OpenFlags bool
}

// Flag is an option of a [Command].
type Flag struct {
	Name, Value string
	// Global is set for an option that stands before the subcommand.
	Global bool
}

// A gap stands, within a word, for text that is not known until the command
// runs. Each is two bytes, and the first is NUL, which no real argument can hold.
const (
	GapWords  = "\x00\x01" // any text, which the shell may split into several words
	GapWord   = "\x00\x02" // any text within one word
	GapNumber = "\x00\x03" // digits or a date: never an option, a folder or code
)

// Known reports whether s holds no gap.
func Known(s string) bool { return strings.IndexByte(s, 0) < 0 }

// Opaque reports whether s is a gap and nothing else, numbers aside.
func Opaque(s string) bool { return s != "" && s != GapNumber && FillGaps(s, "") == "" }

// FillGaps replaces every gap in s with text.
func FillGaps(s, text string) string {
	return MapGaps(s, func(string) string { return text })
}

// MapGaps replaces every gap in s with what fill returns for it.
func MapGaps(s string, fill func(gap string) string) string {
	i := strings.IndexByte(s, 0)
	if i < 0 {
		return s
	}
	var b strings.Builder
	for ; i >= 0; i = strings.IndexByte(s, 0) {
		end := min(i+2, len(s))
		b.WriteString(s[:i])
		b.WriteString(fill(s[i:end]))
		s = s[end:]
	}
	b.WriteString(s)
	return b.String()
}
