package shell

import (
	"cmp"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/callgate/callgate/effect"
	"github.com/callgate/callgate/internal/paths"
)

const (
	gitDiffOptions = "-p|-u|--patch -s|--no-patch -U|--unified=? --raw --stat=? --numstat --shortstat --dirstat=? --summary --compact-summary --patch-with-stat " +
		"--name-only --name-status --check --full-index --binary --abbrev=? --no-abbrev --color=? --no-color --color-words=? --color-moved=? --word-diff=? " +
		"--word-diff-regex= -M|--find-renames=? -C|--find-copies=? -B=? --find-copies-harder --no-renames --diff-filter= --diff-algorithm= --minimal --patience " +
		"--histogram -S= -G= --find-object= --pickaxe-all --pickaxe-regex -R -a|--text -b|--ignore-space-change -w|--ignore-all-space --ignore-blank-lines " +
		"--ignore-space-at-eol --ignore-cr-at-eol -W|--function-context --inter-hunk-context= --exit-code --quiet --no-ext-diff --no-textconv --no-prefix " +
		"--src-prefix= --dst-prefix= --relative=? --submodule=? --ignore-submodules=? --stat-width= [zDrtcm] --cc --root " +
		"--output=write --ext-diff:changes --textconv:changes "
	gitLogOptions = gitDiffOptions + "-n|--max-count= --skip= --since|--after= --until|--before= --author= --committer= --grep= --all-match --invert-grep " +
		"-i|--regexp-ignore-case [EFPgq] --extended-regexp --fixed-strings --merges --no-merges --min-parents= --max-parents= --first-parent --not --all " +
		"--branches=? --tags=? --remotes=? --glob= --exclude= --reflog --walk-reflogs --left-right --left-only --right-only --cherry --cherry-pick " +
		"--cherry-mark --boundary --merge --follow --full-history --full-diff --simplify-merges --simplify-by-decoration --ancestry-path=? --date-order " +
		"--author-date-order --topo-order --reverse --no-walk=? --oneline --pretty=? --format= --abbrev-commit --no-abbrev-commit --date= --relative-date " +
		"--parents --children --graph --decorate=? --no-decorate --source --notes=? --no-notes --use-mailmap -L= --count --objects --no-commit-id " +
		"--diff-merges= --no-min-parents --show-signature:changes "
	gitRefOptions = "--contains=? --no-contains=? --merged=? --no-merged=? --points-at= --sort= --format= --color=? --no-color --column=? --no-column -i|--ignore-case "
)

var gitRows = []row{
	{"git", changes, "-C=enter -P|--no-pager --no-optional-locks --literal-pathspecs --no-replace-objects -v|--version:only-harmless " +
		"-c=:changes --config-env=:changes --git-dir=:changes --work-tree=:changes --namespace=:changes --exec-path=?:changes --bare:changes -p|--paginate:changes", "@repo", nil},
	{"git version", harmless, "--build-options", "", nil},
	{"git status", harmless, "-s|--short -b|--branch --porcelain=? --long -v|--verbose -u|--untracked-files=? --ignored=? --ignore-submodules=? -z " +
		"--show-stash --ahead-behind --no-ahead-behind --renames --no-renames", "text*", nil},
	{"git log,show,whatchanged,rev-list,diff-tree", harmless, gitLogOptions, "text* @numeric", (*call).gitShow},
	{"git diff,diff-index,diff-files,range-diff", harmless, gitDiffOptions + "--cached|--staged --merge-base --no-index --oneline", "text* @numeric", (*call).gitDiff},
	{"git shortlog", harmless, "-s|--summary -n|--numbered -e|--email -c|--committer --all --no-merges --since= --until= --author= --format= --group=", "text* @numeric", nil},
	{"git blame,annotate", harmless, "[blnpstwefc] -L= -M=? -C=? --porcelain --line-porcelain --date= --show-email --root --since= --abbrev=? --ignore-rev= --contents=read", "tracks*", nil},
	{"git cat-file", harmless, "[tsep] --batch=? --batch-check=? --batch-all-objects", "tracks*", nil},
	{"git grep", harmless, grepOptions + "--cached --untracked --no-index --no-exclude-standard --exclude-standard --name-only --full-name --heading --break " +
		"-p|--show-function -W|--function-context --and --or --not --all-match --max-depth= --column -r|--recursive --no-color --recurse-submodules " +
		"-O|--open-files-in-pager=?code:changes", "text text* @numeric", (*call).gitGrep},
	{"git ls-files", harmless, "[cdmikstuvzf] -o|--others --cached --deleted --modified --ignored --stage --unmerged --exclude-standard -x|--exclude= --directory " +
		"--no-empty-directory --error-unmatch --full-name --eol --recurse-submodules --deduplicate --format=", "text*", (*call).gitFiles},
	{"git ls-tree", harmless, "[drtlz] --long --name-only --name-status --object-only --full-name --full-tree --abbrev=? --format=", "text*", nil},
	{"git rev-parse", harmless, "--verify -q|--quiet --short=? --abbrev-ref=? --symbolic --symbolic-full-name --show-toplevel --show-prefix --show-cdup --git-dir " +
		"--git-common-dir --absolute-git-dir --git-path= --is-inside-work-tree --is-inside-git-dir --is-bare-repository --is-shallow-repository " +
		"--show-superproject-working-tree --path-format= --all --branches=? --tags=? --remotes=?", "text*", (*call).gitRevParse},
	{"git merge-base", harmless, "-a|--all --is-ancestor --fork-point --octopus --independent", "text*", (*call).printsHash},
	{"git describe,name-rev", harmless, "--tags --all --always --long --abbrev=? --contains --exact-match --dirty=? --match= --exclude= --first-parent --name-only", "text*", nil},
	{"git show-ref,for-each-ref,show-branch", harmless, gitRefOptions + "--heads --branches --tags --head --verify --hash=? [adqsr] --quiet --all --count=", "text*", nil},
	{"git cherry,count-objects,check-ignore,check-attr,check-ref-format,check-mailmap", harmless,
		"[vqnzaH] --verbose --quiet --non-matching --no-index --stdin --all --branch --normalize --allow-onelevel --human-readable", "text*", nil},
	{"git fsck", harmless, "--full --strict --unreachable --dangling --no-dangling --no-reflogs --connectivity-only --no-progress", "text*", nil},
	{"git hash-object", harmless, "--stdin -t= --no-filters -w:changes", "read*", nil},
	{"git symbolic-ref", harmless, "--short -q|--quiet", "text", nil},
	{"git branch", harmless, gitRefOptions + "-l|--list -a|--all -r|--remotes -v|--verbose --show-current --abbrev=? --no-abbrev -d|--delete:changes " +
		"-f|--force:changes -D~-d~-f:changes -m|--move:changes -M~-m~-f:changes -c|--copy:changes -u|--set-upstream-to=:changes", "text*", (*call).gitRefs},
	{"git tag", harmless, gitRefOptions + "-l|--list -n=? -d|--delete:changes -f|--force:changes -a|--annotate:changes -m|--message=:changes -F|--file=read:changes", "text*", (*call).gitRefs},
	{"git config", harmless, "--get --get-all --get-regexp --get-urlmatch -l|--list --show-origin --show-scope --name-only --local --worktree --bool --int " +
		"--type= --default= -z|--null --includes --global --system -f|--file=read --blob=tracks", "text* @ordered", (*call).gitConfig},
	{"git remote", harmless, "-v|--verbose", "", nil},
	{"git remote get-url", harmless, "--push --all", "text", nil},
	{"git remote show", observes, "-n", "text*", (*call).gitRemoteRead},
	{"git remote remove|rm,add,rename,set-url,prune,update", changes, "", "text*", nil},
	{"git ls-remote", observes, "-h|--heads --branches -t|--tags --refs --symref -q|--quiet --exit-code --get-url --sort= --upload-pack=code:changes", "text*", (*call).gitRemoteRead},
	{"git reflog", harmless, gitLogOptions, "text* @numeric", nil},
	{"git reflog show", harmless, gitLogOptions, "text* @numeric", nil},
	{"git reflog expire,delete,drop,write", changes, "", "text*", nil},
	{"git stash list,show", harmless, gitLogOptions + "--include-untracked", "text* @numeric", nil},
	{"git stash push|save", changes, "-m|--message= -u|--include-untracked -a|--all -k|--keep-index", "reverts*", nil},
	{"git worktree list", harmless, "--porcelain -v|--verbose -z", "", nil},
	{"git worktree add", changes, "-b= -B= -f|--force --detach", "makes text", nil},
	{"git worktree remove", changes, "-f|--force", "makes", nil},
	{"git submodule status", harmless, "--recursive --cached", "text*", nil},
	{"git submodule foreach", changes, "--recursive -q|--quiet", "payload", (*call).joinedCode},
	{"git bisect run", changes, "", "payload", nil},
	{"git notes list,show", harmless, "", "text", nil},

	{"git add|stage", changes, "-A|--all -f|--force -u|--update -p|--patch -n|--dry-run -N|--intent-to-add -v|--verbose", "tracks*", nil},
	{"git commit", changes, "-m|--message= -F|--file=read -t|--template=read -a|--all -n|--no-verify --amend --no-edit -q|--quiet -s|--signoff -S|--gpg-sign=? " +
		"--no-gpg-sign --allow-empty -C|--reuse-message= -c|--reedit-message= --fixup= --squash= --author= --date= --trailer= -v|--verbose -e|--edit", "names*", nil},
	{"git push", changes, "-f|--force --force-with-lease=? --force-if-includes -d|--delete -u|--set-upstream -n|--dry-run -q|--quiet -v|--verbose --all|--branches " +
		"--mirror --tags --follow-tags --prune --no-verify --atomic -o|--push-option= --repo= --receive-pack|--exec=code", "text* @refspecs", nil},
	{"git fetch,pull", changes, "-f|--force -p|--prune -r|--rebase=? -q|--quiet -t|--tags --all --ff-only --depth= --upload-pack=code", "text*", nil},
	{"git clone", changes, "-b|--branch= --depth= -o|--origin= -c|--config= -q|--quiet --filter= -u|--upload-pack=code", "url makes", nil},
	{"git checkout", changes, "-b= -B= -f|--force -q|--quiet -p|--patch -t|--track=? --orphan= --ours --theirs --detach", "text*", (*call).gitCheckout},
	{"git switch", changes, "-c|--create= -C|--force-create= -f|--force|--discard-changes -d|--detach", "text*", nil},
	{"git restore", changes, "-s|--source= -S|--staged -W|--worktree -p|--patch", "reverts*", (*call).gitWorktreeChange},
	{"git rm", changes, "-r -f|--force --cached -q|--quiet -n|--dry-run --ignore-unmatch", "reverts*", (*call).gitWorktreeChange},
	{"git mv", changes, "-f|--force [knv]", "tracks*", (*call).gitMove},
	{"git reset", changes, "--hard --soft --mixed --merge --keep -q|--quiet -p|--patch", "text*", nil},
	{"git clean", changes, "-f|--force [dxX] -n|--dry-run -q|--quiet -i|--interactive -e|--exclude=", "reverts*", (*call).gitWorktreeChange},
	{"git rebase", changes, "-i|--interactive -x|--exec=code --onto= -s|--strategy= -X|--strategy-option= -f|--force-rebase --continue --abort --skip", "text*", nil},
	{"git merge,cherry-pick,revert", changes, "-m|--message= -s|--strategy= -X|--strategy-option= -n|--no-commit --no-verify --squash --no-ff --ff-only --abort", "text*", nil},
	{"git apply,am", changes, "-p= --check -R|--reverse -3|--3way --directory=", "read*", (*call).patch},
	{"git archive", changes, "-o|--output=write --format= --prefix= --remote=", "text tracks*", nil},
	{"git difftool,mergetool", changes, "-x|--extcmd=code -t|--tool= -y", "tracks*", nil},
	{"git filter-branch", changes, "-f|--force --tree-filter=code --index-filter=code --env-filter=code --msg-filter=code --commit-filter=code", "text*", nil},
}

// repositoryFile records a word that may be a path, or a revision and a path.
// git stays within its repository, so the word needs no approval of its own.
func (c *call) repositoryFile(r role, word string) {
	if effect.Opaque(word) && !isFound(word) || strings.HasPrefix(word, ":!") || strings.HasPrefix(word, ":^") || strings.HasPrefix(word, ":(exclude") {
		return
	}
	e := effect.Effect{Kind: effect.Read, Implied: true, Text: c.cmd.Text}
	dir := c.dir
	if i := strings.LastIndexByte(word, ':'); i >= 0 && !paths.Exists(locate(dir, word)) {
		if word = strings.TrimLeft(word[i+1:], "/"); !strings.HasPrefix(word, "./") && !strings.HasPrefix(word, "../") && effect.Known(dir) {
			if root := paths.GitRoot(dir); root != "" {
				dir = root
			}
		}
	} else if !strings.ContainsAny(word, "./") && !paths.Exists(locate(dir, word)) {
		return // a branch, or the like
	}
	if r == reverts {
		e.Kind = effect.Write
		if word != "" && paths.IsDir(locate(dir, word)) {
			below := e
			below.Perhaps, below.Tree = true, &effect.Tree{}
			c.touch(below, dir, word)
		}
	}
	c.touch(e, dir, word)
	if paths.HasMeta(word) && effect.Known(word) && effect.Known(dir) { // git expands patterns itself
		g := &c.globber
		g.Dots, g.Stars, g.Fold = true, false, false
		for _, match := range c.glob(g, paths.Join(paths.Escape(dir), word)) {
			c.touch(e, dir, match)
		}
	}
}

// gitSettings follows the values of -c, which can name programs and define aliases.
func (c *call) gitSettings() {
	for _, g := range c.given {
		key, value, ok := strings.Cut(g.value, "=")
		if g.name != "-c" || !ok || !strings.Contains(key, ".") {
			continue
		}
		var args []string
		if alias, ok := strings.CutPrefix(strings.ToLower(key), "alias."); ok && c.stray && slices.Contains(c.cmd.Operands, alias) {
			args = c.rest
		}
		c.gitSetting(key, value, args)
	}
}

func (c *call) gitSetting(key, value string, args []string) {
	key = strings.ToLower(key)
	line, shell := strings.CutPrefix(value, "!")
	switch {
	case strings.HasPrefix(key, "alias.") && !shell:
		line = "git " + value
	case !shell && !listed("*pager pager.* *editor *command *cmd *program *helper *fsmonitor *external *textconv *clean *smudge *process *driver *askpass", key):
		return
	}
	for _, arg := range args {
		line += " " + quoteGaps(arg)
	}
	if args != nil {
		c.shellCode(line)
	} else {
		c.guessing(func() { c.shellCode(line) })
	}
}

// gitShow follows commands that print a file's contents only when asked for a patch or an object.
func (c *call) gitShow() {
	patch := c.prog.name == "show" && !c.has("-s", "--stat", "--name-only", "--name-status") || c.has("-p", "-U", "-S", "-G", "--cc", "-c", "--word-diff", "--patch-with-stat")
	for _, operand := range c.operands {
		if patch || strings.Contains(operand, ":") {
			c.use(tracks, operand)
		}
	}
	c.useAll(tracks, c.values("-L"))
	if layout, _ := c.value("--format", "--pretty"); listed("%H %h format:%H format:%h", layout) && !patch &&
		!c.has("--stat", "--name-only", "--name-status", "--numstat", "--shortstat", "--raw", "--summary", "--graph", "--notes") {
		c.printsHash()
	} else if c.prog.name == "rev-list" && !c.has("--format", "--pretty", "--oneline", "--objects", "--boundary", "--left-right") {
		c.printsHash()
	}
}

func (c *call) gitDiff() {
	for _, operand := range c.operands {
		// Given a path outside the repository, git compares any two paths.
		if p := locate(c.dir, operand); c.has("--no-index") || effect.Known(p) && !paths.Within(c.env.Dir, path.Clean(p)) && !paths.Within(cmp.Or(paths.GitRoot(c.dir), c.env.Dir), path.Clean(p)) {
			c.useAll(search, c.operands)
			return
		}
	}
	if c.has("-p", "-U") || !c.has("--stat", "--name-only", "--name-status", "--numstat", "--shortstat", "--quiet") {
		c.useAll(tracks, c.operands)
	}
	if c.has("--name-only") && c.out != nil && c.dir == paths.GitRoot(c.dir) {
		c.printFound([]string{"."}, c.trackedFiles, true, true)
	}
}

func (c *call) trackedFiles(root string) effect.Tree {
	root = path.Clean(locate(c.dir, root))
	var tracked func(string) bool
	return effect.Tree{Filter: func(rel string, typ fs.FileMode) (reach, enter bool) {
		if tracked == nil {
			tracked = paths.Tracked(paths.Real(root))
			root = paths.Real(root)
		}
		ok := tracked(paths.Join(root, rel))
		return ok && !typ.IsDir(), ok
	}}
}

// pathspecs narrows a tree to the files that git's path arguments select.
func pathspecs(t effect.Tree, specs []string) effect.Tree {
	var wanted, unwanted []string
	for _, spec := range specs {
		if i := slices.IndexFunc([]string{":!", ":^", ":(exclude)"}, func(prefix string) bool { return strings.HasPrefix(spec, prefix) }); i >= 0 {
			unwanted = append(unwanted, strings.TrimPrefix(spec[2:], "exclude)"))
		} else if spec = path.Clean(spec); spec[0] == ':' || spec[0] == '/' || spec == "." || strings.HasPrefix(spec, "..") || !effect.Known(spec) {
			wanted = append(wanted, "*")
		} else {
			wanted = append(wanted, spec)
		}
	}
	selects := func(specs []string, rel string) bool {
		return slices.ContainsFunc(specs, func(spec string) bool {
			return paths.Within(spec, rel) || paths.MatchName(strings.ReplaceAll(spec, "/", "\x01"), strings.ReplaceAll(rel, "/", "\x01"))
		})
	}
	filter := t.Filter
	t.Filter = func(rel string, typ fs.FileMode) (reach, enter bool) {
		reach, enter = filter(rel, typ)
		return reach && (wanted == nil || selects(wanted, rel)) && !selects(unwanted, rel), enter
	}
	return t
}

func (c *call) gitGrep() {
	for _, pager := range c.values("-O") {
		c.shellCode(pager)
	}
	specs, dashes := c.roots(false), slices.Index(c.rest, "--")
	if dashes >= 0 {
		specs = specs[max(0, len(specs)-len(c.rest[dashes+1:])):]
	} else { // the others are revisions
		specs = slices.DeleteFunc(slices.Clone(specs), func(spec string) bool {
			return effect.Known(spec) && !strings.ContainsAny(spec, "*?[:") && !paths.Exists(locate(c.dir, spec))
		})
	}
	for _, operand := range c.roots(false) {
		if !paths.HasMeta(operand) {
			c.use(tracks, operand)
		}
	}
	root := "."
	if top := paths.GitRoot(c.dir); top != "" && slices.ContainsFunc(specs, func(spec string) bool { return strings.HasPrefix(spec, "..") || strings.HasPrefix(spec, ":/") }) {
		root, specs = top, nil
	}
	c.searchRoots(effect.Read, []string{root}, func(root string) effect.Tree {
		t := c.trackedFiles(root)
		if c.has("--untracked", "--no-index") {
			ignoring := c.has("--exclude-standard") || !c.has("--no-index", "--no-exclude-standard")
			t.Filter = c.newSieve(true, ignoring).filter(path.Clean(locate(c.dir, root)))
		}
		t = pathspecs(t, specs)
		t.Without = func(name string, dir bool) string {
			if dir {
				name += "/*"
			}
			return Quote(":!"+name) + " " + Quote(":!*/"+name)
		}
		return t
	}, c.has("-l", "--name-only"))
}

func (c *call) gitFiles() {
	if c.cmd.Class == harmless && !c.has("-o", "-s", "--stage", "-t", "-v", "-u", "--full-name", "--format", "--eol") {
		c.printFound([]string{"."}, func(root string) effect.Tree { return pathspecs(c.trackedFiles(root), c.operands) },
			len(c.rest) > 0, len(c.given) > 0 && !c.has("-z"))
	}
}

// refName stands for the name of a branch: one word, and never an option.
const refName = effect.GapNumber + effect.GapWord

func (c *call) printsHash() { c.prints(effect.GapNumber + "\n") }

func (c *call) gitRevParse() {
	switch {
	case c.out == nil || c.cmd.Class != harmless:
	case len(c.rest) == 1 && c.has("--show-toplevel") && effect.Known(c.dir):
		if root := paths.GitRoot(paths.Real(c.dir)); root != "" {
			c.prints(root + "\n")
		}
	case len(c.operands) != 1:
	case c.has("--abbrev-ref"):
		c.prints(refName + "\n")
	case c.has("--verify", "--short") || len(c.given) == 0 && (strings.HasPrefix(c.operands[0], "HEAD") || strings.HasPrefix(c.operands[0], "origin/")):
		c.printsHash() // without --verify, what is no revision is echoed
	}
}

// gitRefs follows branch and tag, which create their operand unless they are listing.
func (c *call) gitRefs() {
	if len(c.operands) > 0 && !c.has("-l", "-n", "--contains", "--no-contains", "--merged", "--no-merged", "--points-at") {
		c.cmd.Class = changes
	}
	if c.has("--show-current") {
		c.prints(refName + "\n")
	}
}

func (c *call) gitConfig() {
	operands := c.operands
	reads := c.has("--get", "--get-all", "--get-regexp", "--get-urlmatch", "-l")
	if len(operands) > 0 && listed("get list set", operands[0]) {
		reads, operands = operands[0] != "set", operands[1:]
	}
	if reads || len(operands) == 1 && strings.Contains(operands[0], ".") && !c.unsure {
		if c.has("--global", "--system") && (len(operands) == 0 || c.has("--get-regexp")) {
			c.cmd.Class = c.cmd.Class.And(observes) // may show a token
		}
		return
	}
	c.cmd.Class = changes
	c.useAll(write, c.values("-f"))
	if len(operands) > 1 {
		c.gitSetting(operands[0], operands[1], nil)
	}
}

// gitRemoteRead takes care of addresses such as "ext::command".
func (c *call) gitRemoteRead() {
	for _, line := range c.values("--upload-pack") {
		c.shellCode(line)
	}
	if len(c.operands) > 0 {
		if c.fetch(c.operands[0]); strings.Contains(c.operands[0], "::") {
			c.cmd.Class = changes
		}
	}
}

func (c *call) gitCheckout() {
	if !c.has("-b", "-B", "--orphan") {
		dashes := slices.Index(c.rest, "--")
		for _, operand := range c.operands {
			if dashes >= 0 && slices.Contains(c.rest[dashes:], operand) || dashes < 0 && (paths.HasMeta(operand) || paths.Exists(locate(c.dir, operand))) {
				c.use(reverts, operand)
			}
		}
	}
}

// gitWorktreeChange follows commands that leave the files alone when given certain options.
func (c *call) gitWorktreeChange() {
	if !c.has("--cached", "-n") && (!c.has("-S") || c.has("-W")) {
		c.useOperands()
	}
}

func (c *call) gitMove() {
	c.useAll(reverts, c.operands)
	c.useAll(search, c.operands[:max(0, len(c.operands)-1)])
}
