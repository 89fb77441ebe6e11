package review

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/callgate/callgate"
	"github.com/callgate/callgate/effect"
	"github.com/callgate/callgate/internal/shell"
)

// silencer, with a reason after it, passes over the command on its own line or the next.
const silencer = "callgate: silence bypass-allow-list "

// LintScript looks at the claude commands in a shell script or a GitHub workflow. It runs nothing.
func LintScript(name, text string, base callgate.Options) (findings []Finding, _ error) {
	text = strings.ReplaceAll(text, "\r\n", "\n")
	scripts := []script{{text, 1}}
	if ext := path.Ext(name); ext == ".yml" || ext == ".yaml" {
		var root yaml.Node
		if err := yaml.Unmarshal([]byte(text), &root); err != nil {
			return nil, effect.Position{File: name}.Problemf("%v", err)
		}
		scripts = workflowScripts(&root)
	}
	lines := strings.Split(text, "\n")
	expression := regexp.MustCompile(`\$\{\{.*?\}\}`)
	for _, s := range scripts {
		from := s.line - 1
		seen := map[string]bool{}
		for _, e := range shell.Analyze(expression.ReplaceAllString(s.text, "x"), &shell.Env{Dir: "/nonexistent"}) {
			if e.Kind != effect.Run || !slices.Contains([]string{"claude", "claude-code", "callgate"}, e.Command.Name) {
				continue
			}
			opts, bypasses := launchOptions(e.Command.Args, base)
			key := strings.Join(e.Command.Args, " ")
			if !bypasses || seen[key] {
				continue
			}
			seen[key] = true
			at := effect.Position{File: name, Line: s.line, Col: 1}
			for i := from; i < len(lines); i++ {
				if col := max(strings.Index(lines[i], "--dangerously-skip-permissions"), strings.Index(lines[i], "bypassPermissions")); col >= 0 && !strings.HasPrefix(strings.TrimSpace(lines[i]), "#") {
					at.Line, at.Col, from = i+1, col+1, i+1
					break
				}
			}
			if opts.AllowedTools != nil && !opts.DisposableEnvironment && !isSilenced(lines[:min(at.Line, len(lines))]) {
				findings = append(findings, launchFinding(at, opts))
			}
		}
	}
	return findings, nil
}

// isSilenced looks at the last line, and back over the command that it continues.
func isSilenced(lines []string) bool {
	for i, line := range slices.Backward(lines) {
		if _, reason, _ := strings.Cut(line, silencer); strings.TrimSpace(reason) != "" {
			return true
		}
		if trimmed := strings.TrimSpace(line); i < len(lines)-1 && !strings.HasPrefix(trimmed, "-") && !slices.Contains([]string{`\`, "|", ">"}, trimmed[max(0, len(trimmed)-1):]) {
			break
		}
	}
	return false
}

func launchFinding(at effect.Position, opts callgate.Options) Finding {
	f := Finding{Position: at, Check: Bypass, Severity: severe, Message: "bypassPermissions approves every tool, so --allowedTools restricts nothing",
		Fix: "to run only what is listed, use --permission-mode dontAsk; to run all but a few things, keep bypass and use --disallowedTools"}
	if s, err := Open(opts); err == nil {
		f.Example = s.example(callgate.BypassPermissions, unlisted(s), allowed)
	}
	return f
}

// launchOptions reads the flags of a claude command that bear on its permissions.
func launchOptions(args []string, opts callgate.Options) (_ callgate.Options, bypasses bool) {
	opts.NoSettingsFiles = true
	flag := ""
	for _, arg := range args {
		if strings.HasPrefix(arg, "-") {
			flag, arg, _ = strings.Cut(arg, "=")
		}
		arg = effect.FillGaps(arg, "Unknown")
		switch strings.Replace(flag, "-tools", "Tools", 1) {
		case "--dangerously-skip-permissions":
			bypasses = true
		case "--permission-mode":
			bypasses = bypasses || arg == string(callgate.BypassPermissions)
		case "--disposable-environment":
			opts.DisposableEnvironment = true
		case "--allowedTools":
			opts.AllowedTools = append(opts.AllowedTools, arg)
		case "--disallowedTools":
			opts.DisallowedTools = append(opts.DisallowedTools, arg)
		}
	}
	return opts, bypasses
}

type script struct {
	text string
	line int
}

// workflowScripts returns each step's run, and the arguments that it gives an action as a claude command.
func workflowScripts(node *yaml.Node) (scripts []script) {
	for i, child := range node.Content {
		if node.Kind != yaml.MappingNode || i%2 == 0 || child.Kind != yaml.ScalarNode {
			scripts = append(scripts, workflowScripts(child)...)
			continue
		}
		switch key := node.Content[i-1]; key.Value {
		case "run", "script":
			scripts = append(scripts, script{child.Value, key.Line})
		case "claude_args":
			line := "claude"
			for arg := range strings.Lines(child.Value) {
				if arg = strings.TrimSpace(arg); !strings.HasPrefix(arg, "#") {
					line += " " + strings.TrimSuffix(arg, `\`)
				}
			}
			if !strings.ContainsAny(line, `"'`) { // no shell reads these
				line = strings.NewReplacer("(", `\(`, ")", `\)`).Replace(line)
			}
			if at := slices.IndexFunc(node.Content, func(n *yaml.Node) bool { return n.Value == "allowed_tools" }); at >= 0 && at+1 < len(node.Content) {
				line += " --allowedTools " + shell.Quote(node.Content[at+1].Value)
			}
			scripts = append(scripts, script{line, key.Line})
		}
	}
	return scripts
}
