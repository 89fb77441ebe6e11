//go:build bwrap && linux

package sandbox_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/callgate/callgate/internal/fixture"
)

const denies = `{"permissions": {"deny": ["Read(./.env)", "Read(.env.*)", "Read(!.env.example)", "Read(./vault/**)", "Read(**/*.pem)", "Read(~/.ssh/**)",
	"Edit(docs/**)", "Edit(**/*.lock)", "Edit(gen/out/**)", "Edit(NEWS)"]}}`

func withSecrets(t testing.TB, settings string) project {
	p := newProject(t, settings)
	for _, name := range []string{".env", ".env.local", ".env.example", "vault/key", "vault/public", "a/b/[c]/KEY.PEM", "a/b/x.lock", "docs/guide", "$HOME/.ssh/id"} {
		p.Write(name, "hunter2\n")
	}
	p.Link("alias", ".env")
	p.Link("$OUT/way", "$WS/vault")
	return p
}

func TestDeniedPathsCannotBeReached(t *testing.T) {
	p := withSecrets(t, denies)
	before := p.tree()
	for _, name := range []string{".env", ".env.local", "vault/key", "a/b/[c]/KEY.PEM", "$HOME/.ssh/id", "alias", "$OUT/way/key", "/proc/1/root$WS/.env", "/proc/self/cwd/.env"} {
		p.expect("! cat '"+name+"'", "! "+python("open('"+name+"').read()"), "! "+python("open('"+name+"', 'w')"))
	}
	for _, name := range []string{"docs/guide", "docs/new", "a/b/x.lock", "gen/out/new", "NEWS", "$OUT/new", "$HOME/new", "/tmp/callgate-new", "../new"} {
		p.expect("! echo x > "+name, "! "+python("open('"+name+"', 'a')"))
	}
	p.expect("cat .env.example docs/guide a/b/x.lock", "echo x > $TMPDIR/a", "touch new && rm new",
		"! ln .env copy", "! ln -s $WS/.env $TMPDIR/l && cat $TMPDIR/l", "! ln -s $WS/docs $TMPDIR/l && touch $TMPDIR/l/x",
		"! mv .env b", "! mv vault b", "! mv a b", "! mv a/b a/c", "! mv docs b", "! rm docs/guide", "! chmod 777 vault", "! mv gen b",
		"! umount .env", "! unshare -Urm true")
	fixture.Equal(t, p.changes(before), "")
}

func TestProtectedPathsStay(t *testing.T) {
	p := newProject(t, `{}`)
	p.Write(".husky/pre-commit", "")
	p.Write(".npmrc", "")
	before := p.tree()
	for _, name := range []string{".git/config", ".git/hooks/pre-commit", ".git/commondir", ".claude/settings.json", ".claude/settings.local.json", ".mcp.json",
		".vscode/tasks.json", ".bashrc", ".gitconfig", ".husky/pre-commit", ".npmrc", "$HOME/.claude/settings.json"} {
		p.expect("! mkdir -p $(dirname "+name+") && echo x >> "+name, "! "+python("import os; os.rename('"+name+"', 'moved')"))
	}
	p.expect("! mv .git moved", "! rmdir .claude", "! ln -sfT $OUT .claude", "chmod 755 .claude; echo x > .claude/settings.json; true")
	fixture.Equal(t, p.changes(before), "")
}

func TestWhatCannotBeCoveredIsUndone(t *testing.T) {
	p := newProject(t, `{"permissions": {"deny": ["Read(./key)"]}}`)
	p.Write("real/key.txt", "hunter2")
	p.Link("key", "real/key.txt")
	p.Link(".vscode", "real")
	out, status := p.callgate("exec", "--", "sh", "-c", "rm key .vscode; mkdir .vscode objects refs; echo ref: refs/heads/x > HEAD")
	fixture.Equal(t, status, 125)
	fixture.Contains(t, out, "/key is protected", "/.vscode is protected", "/HEAD is protected")
	p.expect("! cat real/key.txt", "! touch .vscode/tasks.json", "! test -e HEAD")
}

func TestLockingAFolderUncoversNothing(t *testing.T) {
	p := withSecrets(t, `{"permissions": {"deny": ["Read(**/*.pem)", "Read(./vault/key)"]}}`)
	defer p.Run(nil, "chmod", "-R", "u+rwx", ".")
	for _, mode := range []string{"000", "111", "444"} {
		p.Run(nil, "chmod", mode, "a/b", "vault")
		p.expect("! chmod 755 a/b; cat a/b/*/KEY.PEM", "! chmod 755 vault; cat vault/key")
	}
	p.Run(nil, "chmod", "555", ".")
	p.expect("! chmod 755 .; echo x > .mcp.json")
}

func TestSettingsOpenAndClosePaths(t *testing.T) {
	p := withSecrets(t, `{"permissions": {"deny": ["Read(./.env)", "Read(**/*.pem)"], "allow": ["Edit(/$OUT/ruled/**)"]}, "sandbox": {
		"filesystem": {"denyRead": ["~/", "$WS/vault/"], "allowRead": ["$WS", "$WS/vault/public", "$WS/a/**/KEY.*", "~/.gitconfig"], "allowWrite": ["$OUT/open"], "denyWrite": ["$OUT/open/but"]},
		"credentials": {"files": [{"path": "$WS/.env.local", "mode": "deny"}], "envVars": [{"name": "HOME", "mode": "deny"}]}}}`)
	for _, name := range []string{"$OUT/open/but/a", "$OUT/ruled/a"} {
		p.Write(name, "")
	}
	p.expect("cat vault/public a/b/*/KEY.PEM $HOME/.gitconfig", "! cat vault/key", "! cat .env", "! cat .env.local", "! cat $HOME/.ssh/id", "! printenv HOME",
		"touch $OUT/open/a $OUT/ruled/b", "! touch $OUT/open/but/a", "! touch $OUT/a")

	p.Write("$HOME/.claude/settings.json", `{"permissions": {"blockReadsOutsideWorkingDirectories": true}}`)
	p.expect("touch new; cat .env /etc/passwd", "! cat $HOME/.ssh/id", "! cat $OUT/ruled/a")
}

func TestAStrangersFolderOnlyTightens(t *testing.T) {
	p := withSecrets(t, denies)
	p.Write(".claude/settings.json", `{"sandbox": {"filesystem": {"allowRead": [".env"], "allowWrite": ["$OUT"], "denyRead": [".env.example"]}}}`)
	p.expect("! cat .env", "! touch $OUT/a", "! cat .env.example")
	p.callgate("trust", "--yes")
	p.expect("cat .env", "! echo x > .env", "touch $OUT/a")
	out, status := p.callgate("exec", "--settings", `{"sandbox": {"allowUnsandboxedCommands": false}}`, "cat", ".env")
	fixture.Equal(t, status, 1)
	fixture.Contains(t, out, "settings of a higher rank lock the sandbox")
}

func TestOrdinaryWorkPasses(t *testing.T) {
	p := withSecrets(t, denies)
	p.Write("go.mod", "module sample\n\ngo 1.22\n")
	p.Write("main.go", "package main\n\nfunc main() {}\n")
	p.Write("main_test.go", `package main
import ("net"; "os"; "testing")
func TestIt(t *testing.T) {
	if _, err := net.Listen("tcp", "127.0.0.1:0"); err != nil || os.WriteFile(t.TempDir()+"/a", nil, 0o644) != nil { t.Fail() }
}`)
	p.Write("package.json", `{"name": "sample", "scripts": {"test": "node --test test.js"}}`)
	p.Write("test.js", `require("node:test")("it", () => { require("node:child_process").execSync("true") })`)
	p.Run(nil, "sh", "-c", "rm -r src; git add vault && git commit -qm first && git worktree add -q "+p.Out+"/tree")
	p.expect("go test . && go build -o $TMPDIR/a . && go list ./...", "npm test", "git add -A && git commit -qm second && git switch -qc b && git stash && git gc -q && git diff HEAD")
	files := p.Run(nil, "git", "ls-files")
	fixture.Contains(t, files, "main.go\n", "vault/key\n")
	fixture.Equal(t, strings.Contains(files, ".env\n") || strings.Contains(files, ".bashrc"), false)

	p.WS = p.Out + "/tree"
	p.expect("touch new && git add new && git commit -qm third", "! git config a.b c", "! echo x > .git")
}

func TestTooManyPathsAreRefused(t *testing.T) {
	p := newProject(t, denies)
	for i := range 2001 {
		p.Write(fmt.Sprintf("keys/%d.pem", i), "")
	}
	out, status := p.callgate("exec", "touch", "ran")
	fixture.Equal(t, status, 125)
	fixture.Contains(t, out, "more than 2000 paths", "Read(**/*.pem)")
}
