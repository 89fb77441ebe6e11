package paths

import (
	"slices"
	"strings"
)

// fileTypes are ripgrep's names for kinds of source file.
var fileTypes = [...]string{
	"c *.[chH] *.[chH].in *.cats", "cpp *.[ChH] *.[ChH].in *.[ch]pp *.[ch]pp.in *.[ch]xx *.[ch]xx.in *.cc *.cc.in *.hh *.hh.in *.inl",
	"cs|csharp *.cs", "css *.css *.scss", "go *.go", "html *.htm *.html *.ejs", "java *.java *.jsp *.jspx *.properties",
	"js *.js *.jsx *.vue *.cjs *.mjs", "json *.json composer.lock *.sarif", "kotlin *.kt *.kts", "lua *.lua", "nix *.nix",
	"md|markdown *.markdown *.md *.mdown *.mdwn *.mkd *.mkdn *.mdx", "php *.php *.php[3-8] *.pht *.phtml", "py|python *.py *.pyi",
	"ruby config.ru Gemfile .irbrc Rakefile *.gemspec *.rb *.rbw *.rake", "rust *.rs", "sql *.sql *.psql", "swift *.swift",
	"toml *.toml Cargo.lock", "ts|typescript *.ts *.tsx *.cts *.mts", "txt *.txt", "yaml *.yaml *.yml",
}

// TypePatterns returns the patterns for the names of a kind of file, or nil if the kind is not known.
func TypePatterns(kind string) []string {
	for _, row := range fileTypes {
		if kinds, patterns, _ := strings.Cut(row, " "); strings.Contains(kinds, kind) && slices.Contains(strings.Split(kinds, "|"), kind) {
			return strings.Fields(patterns)
		}
	}
	return nil
}

// MatchAny reports whether a name matches one of the patterns.
func MatchAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { return MatchName(pattern, name) })
}
