package shell

import "slices"

// Builds and tests run the project's own code, so they are changes. Their rows
// serve to name subcommands and to say which files they are given.
var languageRows = []row{
	{"python,python3,pypy,pypy3,ipython", changes, "[bBdEiIOqsSuvx] -V:only-harmless -W= -X= -c=inline:first:ends -m=:first:ends", "script names*", (*call).interpreter},
	{"node,nodejs,tsx,ts-node", changes, "-v:only-harmless -e|--eval=inline:first -p|--print=inline:first -r|--require=names --import=names --env-file=names " +
		"--input-type= -c|--check --test", "script names*", (*call).interpreter},
	{"perl,ruby", changes, "[anpwWls] -0=? -v:only-harmless -e|-E=inline:first -i=?:alters -I= -M=? -r= -F=?", "script names*", (*call).interpreter},
	{"php", changes, "-v:only-harmless -r=inline:first -d= -l", "script names*", (*call).interpreter},
	{"lua,luajit,Rscript,osascript,julia,tclsh,expect", changes, "-e=inline:first -c=inline:first", "script names*", (*call).interpreter},
	{"pwsh,powershell", changes, "-c|-Command=code:first -File=script:first -NoProfile", "script names* @longdash", nil},
	{"deno eval", changes, "", "inline", nil},
	{"deno run", changes, "", "script names*", nil},
	{"deno task", changes, "", "text names* @task", nil},

	{"npm,pnpm,yarn,bun", changes, "-v:only-harmless -s|--silent -g|--global:observes -r|--recursive -C|--prefix|--dir|--cwd=enter -w|--workspace=? -F|--filter= " +
		"--registry=:observes --loglevel= -e|--eval=inline:changes", "@inherits", nil},
	{"npm,pnpm,yarn,bun run|run-script", changes, "", "text names* @task", nil},
	{"npm,pnpm,yarn,bun test|t,start,build,lint,ci,publish,pack,link,update|up|upgrade,uninstall|remove|rm|un", changes, "--tag= --access= -f|--force", "names*", nil},
	{"npm install|i|add|in", changes, "-D|--save-dev -f|--force", "names*", nil},
	{"pnpm,yarn,bun install|i,add", changes, "-D|--save-dev -f|--force", "names*", nil},
	{"npm,pnpm,yarn,bun exec|x,dlx", changes, "-y|--yes -p|--package= -c|--call=code", "payload @task", (*call).packageRunner},
	{"npm ls|list|ll,root,prefix,explain|why", harmless, "--depth= -a|--all --json -l|--long -p|--parseable --omit= --prod", "text*", nil},
	{"npm view|info|show|v,outdated,search", observes, "--json -l|--long", "text*", nil},
	{"pip,pip3", changes, "-V:only-harmless -q|--quiet --disable-pip-version-check", "@inherits", nil},
	{"pip,pip3 list,show,freeze,check", harmless, "--format= -v|--verbose -f|--files -l|--local --user -e|--editable -o|--outdated:observes", "text*", nil},
	{"pip,pip3 install,uninstall,download", changes, "-r|--requirement=names -e|--editable= -U|--upgrade -y|--yes", "text*", nil},
	{"pytest,py.test,unittest,tox,nox,mypy,pyright,pylint,flake8,jest,vitest,mocha,tsc,rspec,phpunit,shellcheck,golangci-lint,staticcheck,sphinx-build", changes, "-k= -m= -t=", "names*", nil},
	{"black,isort,prettier,eslint,ruff,biome,rustfmt,clang-format,shfmt,goimports,gofumpt", changes, "", "mention*", nil},
	{"make,gmake", changes, "-C|--directory=enter -f|--file=names -j|--jobs=? -n|--dry-run [Bks] --eval=inline", "text names* @task", nil},
	{"just,task,rake", changes, "", "text names* @task", nil},
	{"gcc,g++,cc,c++,clang,clang++,rustc,javac,java,mvn,gradle,cmake,ninja,bazel,dotnet,swift", changes, "-o=makes", "names*", nil},

	{"go", changes, "-C=enter", "@longdash @inherits", nil},
	{"go version", harmless, "-m -v", "read*", nil},
	{"go help", harmless, "", "text*", nil},
	{"go env", harmless, "-json -changed -w:changes -u:changes", "text*", (*call).goEnv},
	{"go list,doc", observes, "-m -json=? -f= -deps -e -test -u -versions -all -short -src -c -tags=", "text*", nil},
	{"go build,test,vet,install,generate,fmt,get,clean,tool,work,fix", changes, "-o=makes -run= -bench= -tags= -ldflags= -count= -timeout= -coverprofile=makes -exec=code -toolexec=code", "names*", nil},
	{"go run", changes, "-tags= -ldflags= -exec=code", "script names*", nil},
	{"go mod tidy,download,edit,init,vendor", changes, "", "text*", nil},
	{"gofmt", harmless, "[ldse] -r= -w:alters:changes", "read* @longdash", nil},
	{"cargo", changes, "-V:only-harmless -q|--quiet -v|--verbose --locked --offline --color= --config=:changes -Z=:changes", "@inherits", nil},
	{"cargo build|b,check|c,test|t,run|r,clippy,fmt,doc|d,bench,publish,install,add,remove|rm,clean,update", changes, "-p|--package= --manifest-path=names --features= -r|--release", "names*", nil},
}

// goEnv shows settings that can hold a proxy's password, unless it is asked for others by name.
func (c *call) goEnv() {
	if len(c.operands) == 0 || slices.ContainsFunc(c.operands, func(name string) bool { return listed("GOPROXY GOAUTH", name) }) {
		c.cmd.Class = c.cmd.Class.And(observes)
	}
}
