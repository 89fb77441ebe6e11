package policy

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/callgate/callgate/effect"
)

// This file holds the rules that match a call itself, not its effects.

func (s *ruleSet) addName(name string, r *Rule) error {
	rest, mcp := strings.CutPrefix(name, "mcp__")
	server, _, hasTool := strings.Cut(rest, "__")
	if !s.strict && strings.Contains(name, "*") && (!mcp || !hasTool || strings.Contains(server, "*")) {
		return errors.New(`a wildcard in an allowed name must come after "mcp__server__"`)
	}
	if s.strict && !mcp && strings.Contains(name, "*") {
		s.names.put(globRule{glob: globOf(strings.ToLower(name)), rule: r})
		s.foldsNames = true
	}
	s.names.put(globRule{glob: globOf(name), rule: r})
	if mcp && s.strict && !strings.HasSuffix(name, "*") {
		s.names.put(globRule{glob: globOf(strings.TrimSuffix(name, "__") + "__*"), rule: r})
	}
	return nil
}

// bare returns the rule that covers a whole tool, or nil.
func (s *ruleSet) bare(tool string) *Rule {
	if len(s.names.entries) == 0 {
		return nil
	}
	if r := s.names.match(tool); r != nil {
		return r
	}
	// "mcp__a" must not allow the tools of a server called "a__b" or "a_".
	if i := strings.LastIndex(tool, "__"); !s.strict && strings.HasPrefix(tool, "mcp__") && strings.Count(tool, "__") == 2 && tool[i-1] != '_' {
		return s.names.match(tool[:i])
	}
	if s.foldsNames {
		return s.names.match(strings.ToLower(tool))
	}
	return nil
}

// The fields that stand for a tool's main text, and for any of its inputs.
const mainField, anyField = "", "*"

func (s *ruleSet) addField(tool, field string, r globRule) {
	if s.fields == nil {
		s.fields = map[string]map[string]*globRules{}
	}
	if s.fields[tool] == nil {
		s.fields[tool] = map[string]*globRules{}
	}
	if s.fields[tool][field] == nil {
		s.fields[tool][field] = new(globRules)
	}
	s.fields[tool][field].put(r)
}

// addText adds a rule for Agent, Skill, PowerShell or a tool that has no specifier of its own.
func (c *compiler) addText(set *ruleSet, f form, r *Rule) error {
	spec, open := cutOpenEnd(f.spec)
	switch f.name {
	case "Agent":
		for name := range strings.SplitSeq(f.spec, ",") {
			set.addField(f.name, mainField, globRule{glob: globOf(strings.ToLower(strings.TrimSpace(name))), rule: r})
		}
	case "Skill":
		spec = strings.ToLower(strings.TrimPrefix(spec, "/"))
		set.addField(f.name, mainField, globRule{glob: globOf(spec), open: open || set.strict, rule: r})
		if strings.HasSuffix(f.spec, ":*") { // a plugin's skills
			set.addField(f.name, mainField, globRule{glob: globOf(spec + ":*"), rule: r})
		}
	case "PowerShell":
		if !set.strict && strings.Contains(f.spec, "*") {
			return errors.New("PowerShell is not parsed, so only an exact command can be allowed")
		}
		if set.strict {
			spec = strings.Join(strings.Fields(spec), " ")
		}
		set.addField(f.name, mainField, globRule{glob: globOf(strings.ToLower(spec)), open: open, rule: r})
	case "Cd":
	default:
		if !set.strict {
			return fmt.Errorf("%s takes no specifier", f.name)
		}
		if f.known || strings.Contains(f.name, "_") {
			c.warn(r, "is matched against every input of the tool: write field:value to name one")
		}
		set.addField(f.name, anyField, globRule{glob: globOf(spec), open: open, rule: r})
	}
	return nil
}

// cutOpenEnd removes a final " *" or ":*".
func cutOpenEnd(spec string) (_ string, open bool) {
	if strings.HasSuffix(spec, "* :*") { // the colon begins a word, as in "git push * :*"
		return spec, false
	}
	if strings.HasSuffix(spec, ":*") || strings.HasSuffix(spec, " *") {
		return strings.TrimSpace(spec[:len(spec)-2]), true
	}
	return spec, false
}

// matchCall returns a rule on the call's inputs that matches, and the text that it matches.
func (s *ruleSet) matchCall(call effect.Call) (*Rule, string) {
	fields := s.fields[call.Tool]
	if fields == nil {
		return nil, ""
	}
	if rules := fields[mainField]; rules != nil {
		for _, text := range mainTexts(call, s.strict) {
			if r := rules.match(strings.ToLower(text)); r != nil {
				return r, text
			}
		}
	}
	for field, value := range call.Input {
		text, ok := scalar(value)
		for _, rules := range [...]*globRules{fields[field], fields[anyField]} {
			if ok && rules != nil && field != mainField {
				if r := rules.match(text); r != nil {
					return r, field + ":" + text
				}
			}
		}
	}
	return nil, ""
}

func mainTexts(call effect.Call, strict bool) []string {
	switch call.Tool {
	case "Agent":
		if kind := strings.TrimSpace(call.Input.String("subagent_type")); kind != "" {
			return []string{kind}
		}
		return []string{"general-purpose"}
	case "Skill":
		name := strings.TrimPrefix(strings.TrimSpace(call.Input.String("skill")), "/")
		return []string{strings.TrimSpace(name + " " + call.Input.String("args"))}
	}
	line := strings.TrimSpace(call.Input.String("command"))
	texts := []string{line}
	if strict {
		for part := range strings.FieldsFuncSeq(line, func(r rune) bool { return strings.ContainsRune(";|&\n(){}=", r) }) {
			texts = append(texts, strings.Join(strings.Fields(part), " "))
		}
	}
	return texts
}

func scalar(value any) (string, bool) {
	switch v := value.(type) {
	case string:
		return v, true
	case json.Number:
		if f, err := v.Float64(); err == nil && strings.ContainsAny(v.String(), ".eE") {
			return scalar(f)
		}
		return v.String(), true
	case float64:
		return strconv.FormatFloat(v, 'f', -1, 64), true
	case bool, int, int64:
		return fmt.Sprint(v), true
	}
	return "", false
}
