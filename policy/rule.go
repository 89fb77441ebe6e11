package policy

import (
	"cmp"
	"errors"
	"strings"
	"unicode"

	"github.com/callgate/callgate/effect"
	"github.com/callgate/callgate/internal/builtin"
)

// A Rule is one entry of an allow, ask or deny list.
type Rule struct {
	// Text is the rule as written, such as "Bash(git push *)".
	Text     string          `json:"text"`
	Behavior effect.Behavior `json:"behavior"`
	Source   effect.Source   `json:"source"`
	effect.Position
	// Message says what to do instead of a call that the rule refuses.
	Message string `json:"message,omitempty"`
	// Root is the folder that a path with one leading slash starts from.
	// If it is empty, that is the working directory.
	Root string `json:"-"`
}

// String returns the rule and its place.
func (r *Rule) String() string { return r.Text + " (" + r.Position.String() + ")" }

// IsAboutCommands reports whether the rule is a pattern for Bash.
func (r *Rule) IsAboutCommands() bool {
	f, err := parseRule(plainSpaces(r.Text))
	return err == nil && f.name == "Bash" && f.spec != "" && f.spec != "*" && f.spec != ":*"
}

// SplitRules splits the value of a flag such as --allowedTools at the commas
// and spaces that are outside parentheses.
func SplitRules(list string) (rules []string) {
	start, depth := 0, 0
	for i := 0; i <= len(list); i++ {
		switch {
		case i == len(list) || depth == 0 && strings.IndexByte(", \t\r\n", list[i]) >= 0 && !strings.HasPrefix(strings.TrimLeft(list[i:], " "), "("):
			if rule := strings.TrimSpace(list[start:i]); rule != "" {
				rules = append(rules, rule)
			}
			start = i + 1
		case list[i] == '\\' && i+1 < len(list) && (list[i+1] == '(' || list[i+1] == ')'):
			i++
		case list[i] == '(':
			depth++
		case list[i] == ')':
			depth = max(0, depth-1)
		}
	}
	return rules
}

// A form is a rule taken apart.
type form struct {
	name, spec string
	scoped     bool // it has parentheses
	tool       builtin.Tool
	known      bool // the tool is built in
}

// maxRule is far above the longest saved approval.
const maxRule = 1 << 20

func parseRule(text string) (form, error) {
	text = strings.TrimSpace(text)
	name, spec, scoped := strings.Cut(text, "(")
	f := form{name: strings.TrimSpace(name), scoped: scoped}
	switch {
	case f.name == "":
		return f, errors.New("it names no tool")
	case len(text) > maxRule:
		return f, errors.New("it is longer than 1 MiB")
	case strings.ContainsAny(text, "\x00\x01\uFFFD"):
		return f, errors.New("it holds a byte that is not text: save the file as UTF-8")
	case scoped && !strings.HasSuffix(spec, ")"):
		return f, errors.New(`it does not end with ")"`)
	case !scoped && !strings.HasPrefix(f.name, "mcp__") && strings.ContainsAny(f.name, "./~") && !strings.ContainsAny(f.name, " )"):
		return form{}, errBarePath
	case strings.HasPrefix(f.name, "mcp__") && !strings.Contains(f.name, ")"):
		f.name = mcpName(f.name)
	case strings.ContainsFunc(f.name, func(r rune) bool { return !isNameChar(r) && r != '*' }):
		command := ""
		if !scoped && len(text) < 60 {
			command = text
		}
		return f, errors.New("a rule is a tool's name, or Tool(specifier), such as Bash(" + cmp.Or(command, "make *") + ")")
	}
	f.spec = strings.TrimSpace(strings.TrimSuffix(spec, ")"))
	if f.tool, f.known = builtin.Lookup(f.name); f.known {
		f.name = f.tool.Name
	}
	return f, nil
}

var errBarePath = errors.New("a path needs Read(…) or Edit(…) around it")

func isNameChar(r rune) bool {
	return r == '_' || r == '-' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
}

// MCPName returns the name of an MCP server's tool, as the model and rules know it.
func MCPName(server, tool string) string {
	return strings.ReplaceAll(mcpName("mcp__"+server+"__"+tool), "*", "_")
}

// mcpName spells a name as the model sees it.
func mcpName(name string) string {
	return strings.Map(func(r rune) rune {
		if isNameChar(r) || r == '*' {
			return r
		}
		return '_'
	}, strings.ReplaceAll(name, "__.*", "__*"))
}

// parameter returns the parts of "field:value", if the specifier is of that form.
func (f form) parameter() (field, value string, ok bool) {
	field, value, ok = strings.Cut(f.spec, ":")
	field, value = strings.TrimSpace(field), strings.TrimSpace(value)
	switch {
	case !ok || field == "" || strings.ContainsFunc(field, func(r rune) bool { return !isNameChar(r) }):
		return "", "", false
	case f.tool.Field == "command" && value == "*" && (field == "timeout" || field == "command"):
		return "", "", false // these are programs too
	}
	return field, value, f.tool.Field == "" || f.tool.Takes(field)
}

// plainSpaces undoes what pasting from a web page leaves: no-break spaces and invisible characters.
func plainSpaces(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r < unicode.MaxASCII:
		case unicode.Is(unicode.Zs, r):
			return ' '
		case unicode.Is(unicode.Cf, r):
			return -1
		}
		return r
	}, text)
}
