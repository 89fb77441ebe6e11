package shell

import (
	"slices"
	"strings"

	"github.com/callgate/callgate/effect"
)

// Code in other languages is not understood. Its string literals are taken for
// paths that it may use and, after one of these calls, for a command that it may run.
const (
	runningCalls = "system popen Popen run call check_call check_output getoutput getstatusoutput exec* spawn* shell_exec passthru Command execute"
	writingCalls = "write* append* unlink* remove* rename* rm* mkdir* copy* move truncate* chmod* touch dump* put* save*"
)

func (c *call) inlineCode(code string) {
	c.cmd.Stem = 0
	c.scanCode(code)
}

func (c *call) scanCode(code string) {
	all := literals(code)
	r := names
	if usesName(strings.ReplaceAll(code, ".", " "), writingCalls) || strings.Contains(code, `> "`) || strings.Contains(code, `>"`) ||
		slices.ContainsFunc(all, func(s string) bool { return listed("w wb w+ a ab a+ r+ x > >>", s) }) {
		r = mention
	}
	seen := map[string]bool{}
	for _, literal := range all {
		// Most strings are prose or keys. One without a dot or a slash counts only if it names a file.
		if literal = strings.TrimLeft(literal, "<>"); !seen[literal] && len(literal) < 256 && !strings.Contains(literal, "=") {
			seen[literal] = true
			c.mayUse(r, literal)
		}
	}
	for line := range strings.Lines(code) {
		c.scanCalls(line)
	}
}

func (c *call) scanCalls(line string) {
	for i := 0; i < len(line) && !c.over; i++ {
		start := i
		for i < len(line) && isNameChar(rune(line[i])) {
			i++
		}
		if i == start {
			continue
		}
		args := line[i:min(len(line), i+4096)]
		opening := strings.TrimLeft(args, "([ frb")
		if opening == "" || !strings.ContainsAny(opening[:1], "\"'`") || !listed(runningCalls, line[start:i]) {
			continue
		}
		if words := literals(args); len(words) > 0 {
			c.guessing(func() { c.code(words[0], only(c.st)) })
			if len(words) > 1 {
				c.guessCommand(words)
			}
		}
	}
	if name := c.prog; name != nil && listed("perl ruby php", name.name) {
		for i, part := range strings.Split(line, "`") {
			if i%2 == 1 {
				c.guessing(func() { c.code(part, only(c.st)) })
			}
		}
	}
}

// literals returns the quoted strings in code. None spans lines, so a stray quote misleads for one line only.
func literals(code string) (found []string) {
	for line := range strings.Lines(code) {
		for {
			start := strings.IndexAny(line, "\"'`")
			if start < 0 {
				break
			}
			end := start + 1
			for ; end < len(line) && line[end] != line[start]; end++ {
				if line[end] == '\\' {
					end++
				}
			}
			if end >= len(line) {
				end = start
			} else if text := unescape(line[start+1:end], "\"'\\"); text != "" && !effect.Opaque(text) {
				found = append(found, text)
			}
			line = line[end+1:]
		}
	}
	return found
}

// interpreter follows python, node and their kin, which may take their program on standard input.
func (c *call) interpreter() {
	if module, ok := c.value("-m"); ok {
		c.stemThrough(module)
		c.guessCommand(slices.Concat([]string{module}, c.operands))
		return
	}
	if c.marks&first == 0 && (len(c.operands) == 0 || c.operands[0] == "-") {
		c.scanCode(c.stdin.text)
		c.cmd.Stem = -1
	}
	if c.has("-i") && c.marks&alters != 0 || c.has("-p", "-n") && c.prog.name != "node" {
		// With these options, perl and ruby work on the files that follow.
		if c.marks&first == 0 && len(c.operands) > 0 {
			c.use(script, c.operands[0])
		}
		c.useAll(read, c.roots(false))
		return
	}
	c.useOperands()
}
