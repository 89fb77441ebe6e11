// Package redact takes secrets and file contents out of what is logged. It
// keeps a command's shape, so that the command can be decided again.
package redact

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strconv"
	"strings"

	"github.com/callgate/callgate/effect"
)

// Mark stands for a secret.
const Mark = "REDACTED"

// Input returns a copy of a call's input that is fit to log.
func Input(in effect.Input) effect.Input {
	out := make(effect.Input, len(in))
	for key, value := range in {
		out[key] = field(key, value)
	}
	return out
}

func field(key string, value any) any {
	switch v := value.(type) {
	case string:
		switch strings.ToLower(strings.ReplaceAll(key, "_", "")) {
		case "content", "contents", "oldstring", "newstring", "newsource", "oldtext", "newtext", "filetext", "patch":
			return digest(v)
		case "command":
			return Text(withoutDocuments(v))
		}
		if isSecretName(key) {
			return Mark
		}
		return Text(v)
	case effect.Input:
		return Input(v)
	case map[string]any:
		return Input(v)
	case []string:
		return field(key, anys(v))
	case []any:
		out := make([]any, len(v))
		for i, item := range v {
			out[i] = field(key, item)
		}
		return out
	}
	return value
}

func anys(list []string) (out []any) {
	for _, s := range list {
		out = append(out, s)
	}
	return out
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "[" + strconv.Itoa(len(text)) + " bytes, sha256 " + hex.EncodeToString(sum[:]) + "]"
}

// withoutDocuments replaces the here-documents that a command writes to files.
// One that holds a substitution stays, as that is part of the command.
func withoutDocuments(command string) string {
	var b strings.Builder
	for strings.Contains(command, "<<") {
		line, rest, _ := strings.Cut(command, "\n")
		b.WriteString(command[:len(command)-len(rest)])
		command = rest
		_, tag, _ := strings.Cut(line, "<<")
		tag = strings.TrimLeft(tag, "- ")
		quoted := strings.IndexAny(tag, `'"\`) == 0
		tag = strings.TrimLeft(tag, `'"\`)
		tag = tag[:len(tag)-len(strings.TrimLeftFunc(tag, isWordChar))]
		if tag == "" || !strings.Contains(line, "tee ") && (!strings.Contains(line, "cat") || !strings.Contains(line, ">")) {
			continue
		}
		end := 0
		for line := range strings.Lines(rest) {
			if strings.TrimSpace(line) == tag {
				break
			}
			end += len(line)
		}
		body := rest[:end]
		if quoted || !strings.Contains(body, "$(") && !strings.Contains(body, "`") {
			body = digest(body) + "\n"
		}
		b.WriteString(body)
		command = rest[end:]
	}
	return b.String() + command
}

func isWordChar(r rune) bool {
	return r == '_' || r == '-' || r == '.' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
}

// isSecretName reports whether a variable, option or field of this name holds a secret.
func isSecretName(name string) bool {
	name = strings.ToLower(name)
	for _, end := range [...]string{"token", "secret", "password", "passwd", "passphrase", "apikey", "credential", "credentials", "authorization", "cookie", "pgpass"} {
		if strings.HasSuffix(name, end) {
			return true
		}
	}
	last := name[strings.LastIndexAny(name, "_-.")+1:]
	if last == "key" || last == "base" {
		return slices.ContainsFunc([]string{"api", "secret", "access", "private", "license", "signing", "encryption", "auth", "master"}, func(s string) bool { return strings.Contains(name, s) })
	}
	return last == "pass" || last == "auth" || last == "pat" || last == "sig" || last == "pwd" && name != last
}

var tokenPrefixes = [...]string{"sk-", "sk_live_", "sk_test_", "rk_live_", "ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_", "glpat-", "xox", "xapp-", "AKIA", "ASIA",
	"AIza", "ya29.", "npm_", "pypi-", "hf_", "eyJ", "SG.", "dop_v1_", "shpat_", "whsec_", "lin_api_", "dckr_pat_", "hvs."}

func isToken(word string) bool {
	if len(word) < 20 {
		return false
	}
	i := slices.IndexFunc(tokenPrefixes[:], func(prefix string) bool { return strings.HasPrefix(word, prefix) })
	// A short prefix also begins ordinary names, which have no digit or capital after it.
	return i >= 0 && (strings.HasPrefix(word, "gh") || strings.HasPrefix(word, "sk-ant") || strings.ContainsFunc(word[len(tokenPrefixes[i]):], func(r rune) bool { return '0' <= r && r <= 'Z' }))
}

// Text returns text with the secrets that it recognises replaced by [Mark].
func Text(text string) string {
	var b strings.Builder
	done := 0
	for at := 0; at < len(text); at++ {
		start := at
		for at < len(text) && isWordChar(rune(text[at])) {
			at++
		}
		if from, to := secretAt(text, start, at); to > from && from >= done {
			b.WriteString(text[done:from])
			b.WriteString(Mark)
			done, at = to, to-1
		}
	}
	if done == 0 {
		return text
	}
	return b.String() + text[done:]
}

// secretAt returns where the secret is that the word text[start:end] is, or introduces.
func secretAt(text string, start, end int) (from, to int) {
	word, rest := text[start:end], text[end:]
	before := text[max(0, start-200):start]
	switch {
	case word == "":
	case isToken(word):
		return start, end
	case word == "-----BEGIN" && strings.Contains(rest[:min(len(rest), 40)], "PRIVATE KEY"):
		body, _, _ := strings.Cut(rest, "-----END")
		return start, end + len(body)
	case strings.HasPrefix(rest, "://"):
		authority := rest[3 : 3+strings.IndexFunc(rest[3:min(len(rest), 1024)]+"/", func(r rune) bool { return r == '/' || r <= ' ' })]
		if colon, at := strings.IndexByte(authority, ':'), strings.LastIndexByte(authority, '@'); colon >= 0 && colon < at {
			return end + 3 + colon + 1, end + 3 + at
		}
	case (word == "Bearer" || word == "bearer") && strings.HasPrefix(rest, " "):
		return valueAt(text, end+1)
	case (word == "-u" || word == "--user") && strings.Contains(before, "curl") && rest != "":
		from, to = valueAt(text, end+1)
		if colon := strings.IndexByte(text[from:to], ':'); colon >= 0 {
			return from + colon + 1, to
		}
	case strings.HasPrefix(word, "-p") && strings.Contains(before[strings.LastIndexAny(before, ";&|\n")+1:], "mysql"):
		return valueAt(text, start+2)
	case word == "-p" && (strings.Contains(before, "sshpass") || strings.Contains(before, " login")) && rest != "":
		return valueAt(text, end+1)
	case isSecretName(word):
		return namedValue(text, word, end)
	}
	return 0, 0
}

// namedValue finds the value in NAME=value, "name": "value", Name: value and --name value.
func namedValue(text, name string, at int) (from, to int) {
	rest := strings.TrimLeft(strings.TrimLeft(text[at:], `\"'`), " ")
	switch {
	case strings.HasPrefix(rest, "==") || strings.HasPrefix(rest, "::"):
		return 0, 0
	case strings.HasPrefix(rest, "=") && text[at] != ' ':
		rest = rest[1:]
	case strings.HasPrefix(rest, "=") || strings.HasPrefix(rest, ":"):
		rest = strings.TrimLeft(rest[1:], " ")
	case (strings.HasPrefix(name, "-") || strings.HasPrefix(name, "aws_")) && strings.HasPrefix(text[at:], " ") && !strings.HasPrefix(text[at:], " -"):
		return valueAt(text, at+1)
	default:
		return 0, 0
	}
	for _, scheme := range [...]string{"Bearer ", "bearer ", "Basic ", "token ", "Token "} {
		rest = strings.TrimPrefix(rest, scheme)
	}
	return valueAt(text, len(text)-len(rest))
}

// valueAt returns the bounds of the word or quoted string at an offset. A variable, a substitution or a rule's wildcard is no secret.
func valueAt(text string, at int) (from, to int) {
	stops := " \t\r\n\"'`;&|)<>\\"
	if strings.HasPrefix(text[at:], `\"`) {
		at, stops = at+2, `\"`
	} else if at < len(text) && (text[at] == '"' || text[at] == '\'') && !closes(text, at) {
		at, stops = at+1, text[at:at+1]+"\n"
	}
	length := strings.IndexAny(text[at:], stops)
	if length < 0 {
		length = len(text) - at
	}
	if value := text[at : at+length]; value == "*" || strings.HasPrefix(value, "$") && stops[0] != '\'' || strings.Contains(value, "$(") {
		return 0, 0
	}
	return at, at + length
}

// closes reports whether the quote at an offset ends a string, as in grep "TOKEN=" file.
func closes(text string, at int) bool {
	return at+1 == len(text) || strings.IndexByte(" \n;)|", text[at+1]) >= 0
}
