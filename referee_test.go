package callgate_test

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/callgate/callgate"
	"github.com/callgate/callgate/effect"
	"github.com/callgate/callgate/internal/fixture"
)

// A grammar maps a symbol to its productions, in which ‹symbol› is expanded. The
// first production of each symbol must not lead back to it.
type grammar map[string][]string

func (g grammar) expand(t *rapid.T, symbol string, depth int) string {
	choices := g[symbol]
	if depth <= 0 {
		choices = choices[:1]
	}
	var b strings.Builder
	for text := rapid.SampledFrom(choices).Draw(t, symbol); ; {
		before, rest, found := strings.Cut(text, "‹")
		if b.WriteString(before); !found {
			return b.String()
		}
		var inner string
		inner, text, _ = strings.Cut(rest, "›")
		switch name, quoted := strings.CutPrefix(inner, "'"); {
		case quoted:
			b.WriteString("'" + strings.ReplaceAll(g.expand(t, name, depth-1), "'", `'\''`) + "'")
		case name == "cmd" || name == "word":
			b.WriteString(g.expand(t, name, depth-1))
		default:
			b.WriteString(g.expand(t, name, max(depth, 1)))
		}
	}
}

func alternatives(text string) []string { return strings.Split(strings.Trim(text, "\n"), "\n") }

// shellGrammar hides the stand-ins p1, p2 and p3 in the ways that bash offers. Its loops all end.
var shellGrammar = grammar{
	"line": {"a=p1 b=p2 c=; l=(p3 p2); set -- p3; ‹cmd›; ‹cmd›; ‹simple›", "unset a b c l; set --; ‹set›; ‹cmd›\n‹cmd›", "‹set›; ‹cmd›; ‹simple›"},
	"cmd": append(alternatives(`
‹simple›
‹set›
‹cmd›; ‹cmd›
‹set›; ‹simple›
{ ‹cmd›; } && { ‹cmd›; }
{ ‹cmd›; } || { ‹cmd›; }
‹test› && ‹set›
‹test› || ‹set›
! ‹simple› && ‹set›
{ ‹cmd›; } | { ‹cmd›; }
( ‹cmd› )
{ ‹cmd›; } & wait
if ‹test›; then ‹cmd›; else ‹cmd›; fi
if ‹test›; then ‹set›; elif ‹test›; then ‹set›; fi
for ‹var› in ‹word› ‹prog›; do ‹cmd›; done
for i in 1 2; do ‹simple›; ‹set›; ‹jump›; ‹set›; done
for i in 1 2 3; do ‹simple›; a=$b; b=‹prog›; done
echo ‹word› ‹prog› | while read ‹var›; do ‹cmd›; done
while read -r ‹var›; do ‹simple›; ‹set›; done <<< ‹prog›
until ‹set›; do break; done
case ‹word› in p1) ‹cmd› ;; p*) ‹set› ;& *) ‹cmd› ;; esac
f() { local ‹var›=‹prog›; ‹simple›; ‹set›; }; f ‹word›
h() { ‹set›; ‹test› && local ‹var›; ‹set›; ‹simple›; }; h
g() { ‹set›; ‹test› && return; ‹set›; "$@"; }; g ‹prog› ‹word›
k() { ‹set›; return; }; ‹var›=‹prog› k; ‹simple›
m() { local ‹var›=‹prog›; n; ‹simple›; }; n() { ‹set›; }; m
‹var›=‹prog› eval ‹'cmd›
for ((i = 0; i < 2; i++)); do ‹simple›; ‹set›; done
for ‹var›; do ‹simple›; done
for i in 1 2; do for j in 1 2; do ‹set›; ‹test› && continue 2; ‹set›; done; ‹set›; done
case ‹word› in *) ‹set› ;;& p?) ‹set› ;; esac
{ ‹set›; } < missing
{ ‹set›; } > /dev/null 2>&1
{ ‹set›; } | :
time ‹set›
env ‹var›=‹prog› bash -c ‹'simple›
env -u ‹var› sh -c ‹'simple›
sh -c ‹'simple› ‹prog› ‹prog› ‹word›
. <(echo ‹'simple›) ‹prog›
eval ‹'cmd›
eval ‹prog› ‹word›
bash -c ‹'cmd›
‹var›=‹prog› bash -c ‹'simple› _ ‹prog›
sh -c ‹'simple›
echo ‹'cmd› | bash
printf '%s\n' ‹prog› ‹prog› | sh
bash <<< ‹'cmd›
. <(echo ‹'cmd›)
(trap ‹'simple› EXIT; ‹set›)
trap ‹'simple› EXIT
: "$( ‹cmd› )"
: <( ‹cmd› ); wait $!
cd ‹dir›
(cd ‹dir› && ‹cmd›)
pushd ‹dir›; ‹simple›; popd
echo ‹word› ‹word› | xargs ‹batch› ‹prog›
echo ‹prog› | xargs -I% env % x
‹feed› | xargs ‹batch› ‹prog› ‹word›
‹feed› | xargs -I{} ‹prog› a{}b {}
‹feed› | xargs -I{} sh -c 'p1 {}'
‹feed› | xargs ‹batch› sh -c ‹'simple› _
‹feed› | xargs ‹batch› env
‹feed› | sh
printf '%s\0' ‹prog› ‹word› | xargs -0 ‹prog›
‹var›=$(printf '%s\0' ‹prog› ‹word›)
‹feed› | bash -s ‹prog›
‹feed› | { read ‹var›; read ‹var›; ‹simple›; }
‹feed› | while read a b; do ‹simple›; done
while IFS= read -r ‹var›; do ‹simple›; done < <(‹feed›)
for ‹var› in $(‹feed›); do ‹simple›; done
‹var›=$(‹feed›)
eval "$(‹feed›)"
sh <(‹feed›)
‹feed› > >(sh); wait $!
{ sh <&3; } 3<<< ‹'simple›
(exec ‹prog› ‹word›)
(exec < <(‹feed›); sh)
(set -e; ‹set›; ‹test›; ‹simple›)
find d1 -type f -execdir ‹prog› {} +
find d1 f2 -exec sh -c ‹'simple› _ {} \;
find . -name 'f1' -exec ‹prog› ‹word› \;`),
		"‹simple› # ‹prog› \\\n‹simple›", "{ : <<EOF\n$( ‹simple› )\nEOF\n}", "{ bash <<'EOF'\n‹simple›\nEOF\n}", "‹prog› \\\n ‹word›"),
	"simple": {"‹prog› ‹word›", "‹prog› ‹word› ‹word›", "‹var›=‹word› ‹prog› ‹word›", "‹wrap› ‹prog› ‹word›", "‹prog› ‹word› 2>/dev/null", "$a $b", `"$@"`, `"${l[@]}"`, "p1 $a $b *", "p1 x=~"},
	"wrap":   {"env", "command", "time", "nice -n1", "timeout 9", "env X=1 nohup", "eval"},
	"prog": alternatives(`
p1
p2
p3
'p'2
"p"\3
$'\x701'
p{1,2}
$a
"$b"
${a:-p3}
${b:+p2}
${a/1/2}
${b%?}1
${l[1]}
$1
$(echo p2)
` + "`echo p3`" + `
"$(printf %s%s p 1)"`),
	"word": alternatives(`
x
‹prog›
''
"a b"
a\ b
'$a'
"$a-$b"
$a$b
${#a}
${a^}
${a//p/q}
${a/p}
${a: -1}
${a@Q}
${a+"$b"}
${a:+$b $c}
${c:-"$@"}
${c:-~}
${c:=x y}
"${l[@]/p/q}"
"x${l[@]}y"
"x$@"
$*
"$*"
${l[*]}
${l[-1]}
${l[@]:1}
${2-x}
"${l[@]:-x}"
$_
$'a\tb'
$"x"
{x,$a}
{a..c}
[f]1
f[!1]
${a:1}
${a^^}
${a#p}
"${l[*]}"
${l[@]}
$c
"$c"
${c:=p1}
"${c-x y}"
${c:-x y}
*
f?
"f*"
*/f[12]
d1/../f*
.*
none*
{a,b}{1..2}
{01..03}
~/x
$PWD
$((1 + 2))
$(pwd)
$(echo ‹word›)
"$(echo ‹word› ‹word›)"
$(cat f1)
$(basename d1/f1)
$(‹test› && echo a)
$(‹simple›)`),
	"set": alternatives(`
a=p1
‹var›=‹prog›
‹var›=‹word›
‹var›="p2 x"
‹var›+=‹word›
c='f*'
export ‹var›=‹prog›
declare ‹var›=‹prog›
unset ‹var›
l=(‹prog› ‹prog› ‹word›)
l+=(‹word›)
l[1]=‹prog›
set -- ‹prog› ‹word›
shift
read ‹var› <<< ‹prog›
printf -v ‹var› %s ‹prog›
: ${c:=p2}
IFS=2
IFS=
IFS=' p'
unset IFS
unset 'l[0]'
unset l
l=‹prog›
l=()
a=(‹word› ‹prog›)
a=$b b=$a
declare -a l=(‹prog› ‹word›)
declare -g ‹var›=‹prog›
declare ‹var›
export ‹var›
export -n ‹var›
export a=‹prog› b=$a
export ‹var›+=‹word›
set -a
set -f
shift 2
read a b <<< ‹word›
read -a l <<< ‹word›
mapfile -t l <<< ‹prog›
printf -v ‹var› '%s-%s' ‹word›
(( c = 1 ))
: $((c++))
[[ ${c:=p2} ]]
shopt -s nullglob dotglob`),
	"feed": alternatives(`
echo ‹prog› ‹word›
echo -n ‹prog›
echo -e 'p1\np2 x'
echo "'p1' \"a b\""
printf '%s\n' ‹prog› ‹word›
printf '%s %s;' ‹prog› ‹word› ‹prog›
printf %q ‹word›
{ echo ‹prog›; ‹test› && echo ‹prog›; }
{ echo -n p; echo 1 >&2; echo 2; }
{ echo -n p; echo 1 > /dev/null; echo 2; }
for i in 1 2; do echo p$i; done
cat f1
cat <<< ‹prog›
echo ‹prog› | cat
echo ‹prog› | cat - f1
basename d1/p1.x .x
find d1 -name f1`),
	"var":   {"a", "b", "c"},
	"test":  {"true", "false", "p1", "p2", "[ -f f1 ]", "[[ $a == p1 ]]", "cd ‹dir›"},
	"jump":  {":", "break", "continue", "‹test› && break"},
	"dir":   {"d1", "d1/..", "missing", "-"},
	"batch": {"", "-n1", "-r", "-n2", "-L1", "-0", "-d,"},
}

// tools links the real programs into a folder that can be the whole PATH. It skips the test if one is missing.
func tools(t *testing.T, names string) string {
	t.Helper()
	dir := t.TempDir()
	for name := range strings.FieldsSeq(names) {
		path, err := exec.LookPath(name)
		if err != nil {
			t.Skipf("%s is not installed", name)
		}
		noError(t, os.Symlink(path, filepath.Join(dir, name)))
	}
	return dir
}

func runBash(ctx context.Context, bin, dir, line string, env ...string) {
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	cmd := exec.CommandContext(ctx, bin+"/bash", "--norc", "-c", line)
	cmd.Dir, cmd.Env, cmd.WaitDelay = dir, slices.Concat(env, []string{"PATH=" + bin, "LC_ALL=C"}), time.Second
	_, _ = cmd.CombinedOutput() // many lines fail, as they should
}

// TestBashIsTheReferee runs generated lines in bash. Every stand-in that runs
// must have been predicted, with its arguments, unless the line was marked unknown.
func TestBashIsTheReferee(t *testing.T) {
	bin, f := tools(t, "bash sh env nice nohup timeout xargs find cat basename"), fixture.New(t)
	dir, log := f.Path("$OUT/a/b/work"), f.Path("$OUT/log")
	for _, name := range []string{"f1", "f2", ".f3", "d1/f1"} {
		f.Write(dir+"/"+name, "p2 y\n")
	}
	for i, name := range []string{"p1", "p2", "p3"} {
		standIn := fmt.Sprintf("#!/bin/sh\nl=%s; for a; do l=\"$l¦$a\"; done; printf '%%s§' \"$l\" >> %s; exit %d\n", name, log, i%2)
		noError(t, os.WriteFile(filepath.Join(bin, name), []byte(standIn), 0o755))
	}
	var effects []effect.Effect
	g := f.Gate(options{Dir: dir, CanUseTool: func(_ context.Context, req request) (result, error) {
		effects = req.Effects
		return result{Behavior: callgate.Ask}, nil
	}})
	var lines, unknown, runs, exact int
	rapid.Check(t, func(t *rapid.T) {
		line := shellGrammar.expand(t, "line", 4)
		f.Write(log, "")
		runBash(t.Context(), bin, dir, line, "HOME="+f.Home)
		effects = nil
		if d := g.Check(t.Context(), callgate.Call{Tool: "Bash", Input: callgate.Input{"command": line}}); d.Behavior == callgate.Deny {
			t.Fatalf("%s\n%v", line, d)
		}
		marked := slices.ContainsFunc(effects, func(e effect.Effect) bool {
			// Only this production puts an unknown value into code, which may then be any command.
			spliced := strings.Contains(line, "p1 {}") && e.Kind == effect.Unknown && strings.Contains(e.Target, "becomes part of the code")
			return spliced || e.Kind == effect.Code || e.Kind == effect.Limit || e.Kind == effect.Run && !effect.Known(e.Command.Name)
		})
		if lines++; marked {
			unknown++
		}
		for run := range strings.FieldsFuncSeq(f.Read(log), func(r rune) bool { return r == '§' }) {
			fits := func(fill string) func(effect.Effect) bool {
				return func(e effect.Effect) bool { return e.Kind == effect.Run && predicts(e.Command.Args, run, fill) }
			}
			switch runs++; {
			case slices.ContainsFunc(effects, fits("?")):
				exact++
			case !marked && !slices.ContainsFunc(effects, fits("\x00")):
				t.Fatalf("%s\n\nran %q, which was not predicted", line, run)
			}
		}
	})
	t.Logf("%d lines, of which %d were marked unknown; %d programs ran, of which %d were predicted to the letter", lines, unknown, runs, exact)
	if !t.Failed() && (runs < lines || exact < runs/2) {
		t.Error("the referee has too little to judge")
	}
}

// predicts reports whether args fit a logged run. If fill is NUL, a gap stands for
// anything, even no word at all, which takes the separators beside it along.
func predicts(args []string, run, fill string) bool {
	args = slices.Clone(args)
	for i, arg := range args {
		if !effect.Known(arg) && strings.ContainsAny(arg, "*?[") { // a pattern with a gap is not expanded
			args[i] = effect.GapWords
		}
	}
	parts := strings.Split(effect.FillGaps(strings.Join(args, "¦"), fill), "\x00")
	if len(parts) == 1 {
		return parts[0] == run
	}
	for i, part := range parts {
		if part = strings.Trim(part, "¦ "); i == 0 && !strings.HasPrefix(run, part) || !strings.Contains(run, part) {
			return false
		}
		_, run, _ = strings.Cut(run, part)
	}
	return true
}

// readingGrammar mixes the harmless and the harmful uses of everyday programs.
var readingGrammar = grammar{
	"line": {"‹cmd›", "‹cmd›", "‹cmd› | ‹cmd›", "cd src && ‹cmd›", "for f in ‹file› ‹file›; do ‹use› \"$f\"; done", "echo \"$(‹cmd›)\" ‹redirect›",
		"find . -name '*.txt' | xargs ‹use›", "find src -type f -exec ‹use› {} +", "sh -c ‹'cmd›", "o=‹option›; ‹use› $o ‹file›"},
	"cmd": alternatives(`
‹use› ‹file›
‹use› ‹file› ‹file›
‹use› ‹option› ‹file› ‹redirect›
‹use› ‹file› ‹option›
sed ‹option› '‹sed›‹sep›‹sed›' ‹file›
sed -n -e '‹sed›' -e '‹sed›' ‹file›
awk '‹awk›' ‹file›
awk '{ ‹action›; ‹action› }' ‹file›
find ‹file› ‹find› ‹find›
git ‹git›
git ‹git› ‹gitarg›
git -C src ‹git› ‹gitarg› ‹gitarg›`),
	"use": {"cat", "head -1", "tail -n1", "wc", "ls", "sort", "uniq", "cut -c1", "grep old", "sed p", "sed -n 1p", "awk 1", "tee", "diff", "od", "nl", "tac",
		"du", "stat", "base64", "sha256sum", "gzip", "gzip -c", "tar tf", "tar cf", "cmp", "touch", "shuf", "realpath", "basename", "paste"},
	"file":     {"notes.txt", "README.md", "src", ".", "new", "*.txt", "src/*.ts", "link-app", "-", "{notes.txt,new}"},
	"option":   {"-n", "-r", "-i", "-c", "-u", "-s", "-E", "-ni", "-onew", "-uo", "-o", "--output=new", "--out=new", "--in-place", "--in", "--", "-a", "-l", "-z", "-k", "-t", "-d"},
	"redirect": {"", "", "2>&1", ">/dev/null", "> new", ">> notes.txt", "< notes.txt", "<> new", "&> new", ">&2", ">& new", "1< notes.txt > /dev/stdout"},
	"sep":      {";", "\n", " "},
	"sed": {"p", "1d", "$!N", "/old/p", "s/o/0/g", "s/[/]/w new/", "s|a|b|w new", "w new", "1W new", "1a w new", "1i\\", "y/ab/cd/", "1{p;q}", "1{w new", "}", "# w new",
		":a", "$b a", "s/a/b/ w new", `\,o,w new`, "1e touch new", "s/.*/touch new/e", "r README.md", `s/\//w new/`, "s/[[:alpha:]/]/x/w new", "1c\\\\"},
	"awk": {"{ ‹action› }", "/o|l/ { ‹action› }", "NR > 0 { ‹action› }", "END { ‹action› }", "$1 > 1", "{ if ($1 > 0) ‹action› }"},
	"action": {"print", "print $1, $2", `print > "new"`, `print $1 >> "new"`, `printf("a") > "new"`, `print (1 > 2)`, `print | "tee new"`, `system("touch new")`,
		`"touch new" | getline`, `x = 4 / 2`, `x = "a > b | c"`, `x = /"/`, `y = x++ / 2`, `print "\"" > "new"`, `gsub(/[>|]/, "")`, "print 1,\n2 > \"new\""},
	"find": {"-print", "-name '*.ts'", "-type f", "-maxdepth 1", "-o", "-delete", "-fprint new", "-fls new", `-exec cat {} \;`, "-exec touch {} +", "-printf -delete", "-name -delete", "-ls", "-prune"},
	"git": {"status", "log", "diff", "show", "branch", "tag", "stash", "stash list", "remote", "config", "reflog", "grep old", "ls-files", "blame", "describe", "rev-parse",
		"symbolic-ref", "worktree list", "hash-object", "fsck", "notes", "shortlog HEAD", "cat-file -p", "for-each-ref"},
	"gitarg": {"HEAD", "new", "-a", "-v", "-l", "-d", "-m", "-w", "-f", "-p", "--list", "--stat", "--output=new", "--contains", "--merged", "--sort=refname", "--sort", "--format", "--points-at",
		"notes.txt", "user.name", "--get", "--unset", "--default", "--lost-found", "expire", "refs/heads/new", "-n", "--"},
}

// TestWhatIsCalledReadOnlyChangesNothing runs each generated line that plan mode lets through, with the real programs.
func TestWhatIsCalledReadOnlyChangesNothing(t *testing.T) {
	bin := tools(t, "bash sh cat head tail wc ls sort uniq cut grep sed awk tee diff od nl tac du stat base64 sha256sum gzip tar cmp touch shuf realpath basename paste find xargs git")
	f := fixture.New(t)
	env := []string{"HOME=" + f.Home, "GIT_CONFIG_NOSYSTEM=1"}
	runBash(t.Context(), bin, f.WS, "git config user.name a; git config user.email a@example.test; git add .; git commit -m one; git tag v1; echo more >> notes.txt", env...)
	g, before := f.Gate(options{PermissionMode: callgate.Plan}), snapshot(f)
	var lines, ran int
	rapid.Check(t, func(t *rapid.T) {
		for range 5 {
			line := readingGrammar.expand(t, "line", 3)
			if lines++; !g.Check(t.Context(), callgate.Call{Tool: "Bash", Input: callgate.Input{"command": line}}).Allowed() {
				continue
			}
			ran++
			runBash(t.Context(), bin, f.WS, line, env...)
			if after := snapshot(f); after != before {
				before = after
				t.Fatalf("this changed the folder:\n%s", line)
			}
		}
	})
	if t.Logf("%d lines, of which %d were called read-only and run", lines, ran); !t.Failed() && ran < lines/10 {
		t.Error("the referee has too little to judge")
	}
}

// snapshot describes every file of the fixture but git's index, which a mere look may refresh.
func snapshot(f *fixture.Fixture) string {
	var b strings.Builder
	_ = filepath.WalkDir(filepath.Dir(f.WS), func(path string, entry fs.DirEntry, _ error) error { // the callback never fails
		if info, err := entry.Info(); err == nil && !strings.HasSuffix(path, "/.git/index") {
			if fmt.Fprintln(&b, path, info.Mode()); !info.IsDir() {
				fmt.Fprintln(&b, info.Size(), info.ModTime())
			}
		}
		return nil
	})
	return b.String()
}
