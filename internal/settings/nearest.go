package settings

import "strings"

// Nearest returns the one of some names that word is a misspelling of, or "".
func Nearest(word, names string) string {
	for name := range strings.FieldsSeq(names) {
		if word != name && distance(strings.ToLower(word), strings.ToLower(name)) <= min(2, (len(name)+1)/4) {
			return name
		}
	}
	return ""
}

// distance counts the letters to add, drop, change or swap, as far as three.
func distance(a, b string) int { return distanceWithin(a, b, 3) }

func distanceWithin(a, b string, limit int) int {
	for a != "" && b != "" && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	if a == "" || b == "" || limit == 0 {
		return min(limit, len(a)+len(b))
	}
	rest := min(distanceWithin(a[1:], b, limit-1), distanceWithin(a, b[1:], limit-1), distanceWithin(a[1:], b[1:], limit-1))
	if len(a) > 1 && len(b) > 1 && a[0] == b[1] && a[1] == b[0] {
		rest = min(rest, distanceWithin(a[2:], b[2:], limit-1))
	}
	return 1 + rest
}
