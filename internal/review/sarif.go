package review

import (
	"encoding/json"
	"io"
	"net/url"
)

// WriteSARIF writes findings in SARIF 2.1.0, for code scanning.
func WriteSARIF(w io.Writer, findings []Finding) error {
	type object map[string]any
	results, rules, seen := []object{}, []object{}, map[Check]bool{}
	for _, f := range findings {
		if !seen[f.Check] {
			rules, seen[f.Check] = append(rules, object{"id": f.Check}), true
		}
		text := f.Message + "."
		if f.Example != nil {
			text += " For example, " + f.Example.Call + " is " + string(f.Example.Verdict) + "."
		}
		results = append(results, object{
			"ruleId": f.Check, "level": f.Severity, "message": object{"text": text + " Fix: " + f.Fix + "."},
			"locations": []object{{"physicalLocation": object{
				"artifactLocation": object{"uri": (&url.URL{Path: f.File}).String()},
				"region":           object{"startLine": max(1, f.Line), "startColumn": max(1, f.Col)},
			}}},
		})
	}
	enc := json.NewEncoder(w)
	enc.SetIndent("", "  ")
	return enc.Encode(object{"version": "2.1.0", "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
		"runs": []object{{"tool": object{"driver": object{"name": "callgate", "rules": rules}}, "results": results}}})
}
