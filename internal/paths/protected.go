package paths

import (
	"path"
	"slices"
	"strings"
)

// These are the names through which a write can make another program run code.
var (
	protectedFolders = [...]string{".git", ".vscode", ".idea", ".husky", ".cargo", ".devcontainer", ".yarn", ".mvn"}
	protectedFiles   = [...]string{".gitconfig", ".gitmodules", ".bashrc", ".bash_profile", ".bash_login", ".bash_aliases", ".bash_logout",
		".zshrc", ".zprofile", ".zshenv", ".zlogin", ".zlogout", ".profile", ".envrc",
		".npmrc", ".yarnrc", ".yarnrc.yml", ".pnp.cjs", ".pnp.loader.mjs", ".pnpmfile.cjs", "bunfig.toml", ".bunfig.toml",
		".bazelrc", ".bazelversion", ".bazeliskrc", "gradle-wrapper.properties", "maven-wrapper.properties",
		".pre-commit-config.yaml", "lefthook.yml", "lefthook.yaml", ".lefthook.yml", ".lefthook.yaml",
		".devcontainer.json", ".ripgreprc", "pyrightconfig.json", ".mcp.json", ".claude.json"}
)

// IsProtected reports whether a path, in lower case, is such a file or lies in such a folder.
func IsProtected(name string) bool {
	if strings.Contains(name+"/", "/.config/git/") {
		return true
	}
	for rest := name; rest != ""; {
		var segment string
		switch segment, rest, _ = strings.Cut(rest, "/"); {
		case segment == ".claude":
			memory := strings.HasSuffix(rest, ".md") && (strings.HasPrefix(rest, "agent-memory") || strings.HasPrefix(rest, "projects/") && strings.Contains(rest, "/memory/"))
			if !strings.HasPrefix(rest, "worktrees/") && !memory {
				return true
			}
		case slices.Contains(protectedFolders[:], segment):
			return true
		}
	}
	return IsProtectedFile(path.Base(name))
}

// IsProtectedFile reports whether a name is that of such a file.
func IsProtectedFile(name string) bool { return slices.Contains(protectedFiles[:], name) }
