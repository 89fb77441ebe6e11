package shell

import (
	"slices"
	"strings"

	"github.com/callgate/callgate/effect"
)

const (
	ghOutput    = "--json= -q|--jq= -t|--template= -w|--web:changes "
	dockerLists = "-a|--all -q|--quiet -f|--filter= --format= --no-trunc -s|--size -n|--last= -l|--latest --digests -v|--verbose --no-stream --services"
	dockerLogs  = "-f|--follow -n|--tail= --since= --until= -t|--timestamps --no-color --no-log-prefix"
	dockerRun   = "[ditPT] --detach --interactive --tty --rm --init --privileged --read-only --no-deps -e|--env= --env-file=read -v|--volume= --mount= -p|--publish= " +
		"-w|--workdir= -u|--user= --name= --network|--net= --entrypoint= --platform= -m|--memory= --cpus= -l|--label= --add-host= --restart= --pull= --gpus= --cap-add="
	kubeOutput = "-o|--output= -l|--selector= -A|--all-namespaces --field-selector= -f|--filename=read "
)

var serviceRows = []row{
	{"curl", observes, "-s|--silent -S|--show-error -L|--location -f|--fail --fail-with-body -i|--include -I|--head -k|--insecure -v|--verbose -G|--get -N|--no-buffer " +
		"-g|--globoff [46#] --compressed --http1.1 --http2 --no-progress-meter -H|--header=data -A|--user-agent= -e|--referer= -u|--user= -m|--max-time= " +
		"--connect-timeout= --retry= --retry-delay= --max-redirs= -r|--range= -w|--write-out= -x|--proxy=url --url=url --resolve= -b|--cookie=names " +
		"--cacert=names -E|--cert=names --key=names -X|--request= -o|--output= -D|--dump-header= -c|--cookie-jar=write -O|--remote-name:changes --output-dir=write " +
		"-d|--data|--data-ascii|--data-binary=data:changes --data-raw=:changes --data-urlencode=data:changes --json=data:changes -F|--form=data:changes " +
		"-T|--upload-file=read:changes -K|--config=read:changes", "url*", (*call).curl},
	{"wget", changes, "[qvcNSr] -nv -nc -O|--output-document=write -o|--output-file=write -P|--directory-prefix=write -i|--input-file=read " +
		"--post-file=read --body-file=read --post-data= --header= -U|--user-agent= -T|--timeout= -t|--tries=", "url*", nil},
	{"http,https,xh", changes, "-o|--output=write", "url data*", nil},
	{"ping,ping6,traceroute,dig,nslookup,host,whois", observes, "[46nqvx] -c= -W= -w= -t= -i=", "text*", nil},
	{"nc,ncat,netcat", changes, "-e=code -c=code -w= -p=", "text*", nil},

	{"gh", changes, "-R|--repo= --help", "@inherits", nil},
	{"gh version", harmless, "", "", nil},
	{"gh pr,issue,run,release,repo,workflow,label,gist,cache,ruleset,project view,list|ls,status,checks,diff,watch", observes, ghOutput +
		"-c|--comments=? -s|--state|--status= -L|--limit= -A|--author= -a|--assignee= -l|--label= -S|--search= -B|--base= -H|--head= -b|--branch= -d|--draft " +
		"-m|--milestone= -e|--event= -u|--user= -j|--job= -i|--interval= --workflow= --commit= --created= --log --log-failed --exit-status --attempt= -v|--verbose " +
		"--watch --required --fail-fast --name-only --patch --color= --all --yaml", "text*", (*call).ghRead},
	{"gh search code,commits,issues,prs,repos", observes, ghOutput + "-L|--limit= --owner= --language= --state= --author= --label= --sort= --order= --filename= --extension=", "text*", nil},
	{"gh status", observes, "-o|--org=", "", nil},
	{"gh auth status", observes, "-h|--hostname= -a|--active -t|--show-token", "", nil},
	{"gh api", observes, ghOutput + "-X|--method= -H|--header= -i|--include --paginate --slurp --silent --verbose --cache= --hostname= -p|--preview= " +
		"-f|--raw-field= -F|--field=data --input=read:changes", "text", (*call).ghAPI},
	{"gh pr,issue,release create|new,edit,comment,review,merge,close", changes, "-t|--title= -b|--body= -F|--body-file|--notes-file=read -B|--base= -H|--head= " +
		"-l|--label= -d|--draft|--delete-branch --admin -s|--squash", "names*", nil},
	{"gh gist create|new", changes, "-d|--desc= -f|--filename= -p|--public", "read*", nil},
	{"gh repo,release,run,secret,variable,issue delete", changes, "-y|--yes", "text*", nil},

	{"docker,podman,nerdctl", changes, "-D|--debug -l|--log-level= -H|--host=:observes -c|--context=:observes --config=:changes --url=:observes --connection=:observes -v:only-harmless", "", nil},
	{"docker,podman,nerdctl ps,images,version,info,stats,top,port,history,diff", harmless, dockerLists, "text*", nil},
	{"docker,podman,nerdctl logs", harmless, dockerLogs, "text", nil},
	{"docker,podman,nerdctl inspect", observes, "-f|--format= --type= -s|--size", "text*", nil},
	{"docker,podman,nerdctl container,image,volume,network,context ls|list|ps", harmless, dockerLists, "text*", nil},
	{"docker,podman,nerdctl container,image,volume,network inspect", observes, "-f|--format=", "text*", nil},
	{"docker,podman,nerdctl system df,info", harmless, dockerLists, "", nil},
	{"docker,podman,nerdctl system,container,image,volume,network,builder prune,rm|remove", changes, "-a|--all -f|--force --volumes --filter=", "text*", nil},
	{"docker,podman,nerdctl rm,rmi,kill,stop,start,restart,pull,push,tag", changes, "-f|--force -v|--volumes -t|--time=", "text*", nil},
	{"docker,podman,nerdctl run,exec,create", changes, dockerRun, "text remote @ordered", (*call).container},
	{"docker,podman,nerdctl container run,exec", changes, dockerRun, "text remote @ordered", (*call).container},
	{"docker,podman,nerdctl cp", changes, "[aLq]", "names makes", nil},
	{"docker,podman,nerdctl build", changes, "-t|--tag= -f|--file=names --build-arg= --target= --platform= --secret=names", "text", nil},
	{"docker,podman,nerdctl compose", changes, "-f|--file=names -p|--project-name= --profile= --env-file=names --project-directory=enter", "", nil},
	{"docker,podman,nerdctl compose ps,ls,images,version,top", harmless, dockerLists, "text*", nil},
	{"docker,podman,nerdctl compose logs", harmless, dockerLogs, "text*", nil},
	{"docker,podman,nerdctl compose run,exec", changes, dockerRun, "text remote @ordered", (*call).container},
	{"docker,podman,nerdctl compose up,down,rm", changes, "-d|--detach -v|--volumes --build -f|--force", "text*", nil},
	{"docker-compose", changes, "", "text* @raw @wraps", (*call).compose},

	{"kubectl,oc", changes, "-n|--namespace= --request-timeout= -v= --context=:observes --cluster=:observes -s|--server=:observes --user=:observes --as=:observes " +
		"--token=:observes --kubeconfig=names:changes", "@inherits", nil},
	{"kubectl,oc get,describe,top,explain,events,api-resources,api-versions,cluster-info,version", observes,
		kubeOutput + "-w|--watch --show-labels --sort-by= --no-headers --containers --client -L= --ignore-not-found", "text*", (*call).clusterRead},
	{"kubectl,oc logs", observes, "-f|--follow -p|--previous -c|--container= -l|--selector= --tail= --since= --timestamps --all-containers", "text*", nil},
	{"kubectl,oc config view,current-context,get-contexts", observes, "--minify -o|--output=", "text*", nil},
	{"kubectl,oc rollout status,history", observes, "--timeout=", "text*", nil},
	{"kubectl,oc auth can-i,whoami", observes, "--list", "text*", nil},
	{"kubectl,oc apply,create,delete,replace,patch,scale,drain,edit,label,annotate", changes,
		kubeOutput + "--all --force --grace-period= --dry-run=? --from-file=names --from-env-file=read -k|--kustomize= -p|--patch=", "text*", nil},
	{"kubectl,oc exec,run,debug", changes, "-i|--stdin -t|--tty -c|--container= --image= --rm", "text remote", nil},
	{"kubectl,oc cp", changes, "-c|--container=", "names makes", nil},
	{"helm", changes, "-n|--namespace= --kube-context=:observes --kubeconfig=names:changes", "@inherits", nil},
	{"helm list|ls,status,history,version", observes, "-A|--all-namespaces -a|--all -o|--output= --short", "text*", nil},
	{"helm install,upgrade,template,rollback,uninstall|delete|del|un", changes, "-f|--values=read --set= --version= -i|--install", "text*", nil},

	{"terraform,tofu,terragrunt", changes, "-chdir=enter -version|-v:only-harmless", "@longdash", nil},
	{"terraform,tofu,terragrunt version", harmless, "-json", "", nil},
	{"terraform,tofu,terragrunt plan,apply,destroy,import,init,refresh", changes, "-auto-approve -destroy -var= -var-file=read -target= -out=write", "names*", (*call).terraform},
	{"terraform,tofu,terragrunt output", observes, "-json -raw -no-color", "text", nil},
	{"terraform,tofu,terragrunt state,workspace list", observes, "", "text*", nil},
	{"aws", changes, "--profile=:observes --region= --output= --query= --endpoint-url=:observes --no-cli-pager", "@inherits", nil},
	{"aws s3 ls", observes, "--recursive --human-readable --summarize", "text", nil},
	{"aws s3 cp,sync,mv", changes, "--recursive --exclude= --include=", "search makes", (*call).bucketCopy},
	{"aws sts get-caller-identity", observes, "", "", nil},
	{"gcloud,az,vercel,fly,flyctl,heroku,wrangler,firebase,supabase,pulumi", changes, "--project=:observes --account=:observes --subscription=:observes", "text text names*", nil},
	{"psql,mysql,mongosh,redis-cli", changes, "-f|--file=read -o|--output=write -c|--command= -e= -d= -U= -h= -p=", "text*", nil},
}

func (c *call) fetch(address string) {
	if file, ok := strings.CutPrefix(strings.Replace(address, "FILE:", "file:", 1), "file:"); ok {
		c.path(effect.Read, "/"+strings.TrimLeft(strings.TrimPrefix(file, "//localhost"), "/"))
		return
	}
	if !strings.Contains(address, "://") {
		address = "//" + address
	}
	c.emit(effect.Effect{Kind: effect.Fetch, Implied: true, Target: address, Text: c.cmd.Text})
}

// dataFile follows "@file", "name=@file;type=…" and "name=<file".
func (c *call) dataFile(word string) {
	i := strings.IndexAny(word, "@<")
	if i < 0 || i > 0 && word[i-1] != '=' && strings.ContainsAny(word[:i], "=: \"{") {
		return
	}
	file, _, _ := strings.Cut(word[i+1:], ";")
	c.pathTree(effect.Read, strings.Trim(file, `"`), nil)
}

// requestMethod makes a request that is not a GET or HEAD a change.
func (c *call) requestMethod() (given bool) {
	for _, method := range c.values("-X") {
		if given = true; !listed("GET HEAD", strings.ToUpper(method)) {
			c.cmd.Class = changes
		}
	}
	return given
}

func (c *call) curl() {
	c.requestMethod()
	for _, file := range slices.Concat(c.values("-o"), c.values("-D")) {
		if file != "-" && file != "/dev/null" {
			c.cmd.Class = changes
			c.use(write, file)
		}
	}
	for _, address := range slices.Concat(c.operands, c.values("--url")) {
		// Other protocols can send mail or commands.
		if scheme, _, ok := strings.Cut(address, "://"); ok && !listed("http https", scheme) {
			c.cmd.Class = changes
		}
	}
	if layout, _ := c.value("-w"); strings.Contains(layout, "%output") || strings.HasPrefix(layout, "@") {
		c.cmd.Class = changes
		c.dataFile(layout)
	}
	c.useOperands()
}

func (c *call) ghRead() {
	if name := c.prog.name; name != "view" && name != "list" && !listed("pr issue run", c.prog.parent.name) {
		c.cmd.Class = changes
	}
}

// ghAPI knows that fields make the request a POST, and that a GraphQL query only reads.
func (c *call) ghAPI() {
	fields := slices.Concat(c.values("-f"), c.values("-F"))
	if c.requestMethod() || fields == nil {
		return
	}
	mutates := slices.ContainsFunc(fields, func(field string) bool {
		return strings.HasPrefix(field, "query=") && (!effect.Known(field) || strings.Contains(field, "mutation") || strings.Contains(field, "=@"))
	})
	if len(c.operands) != 1 || c.operands[0] != "graphql" || mutates {
		c.cmd.Class = changes
		c.cmd.Flags = append(c.cmd.Flags, effect.Flag{Name: "-X", Value: "POST"})
	}
}

// container follows what a container is given to run, and the files that are mounted into it.
func (c *call) container() {
	for _, volume := range c.values("-v") {
		source, _, _ := strings.Cut(volume, ":")
		c.use(mention, source)
	}
	c.useOperands()
}

func (c *call) compose() {
	c.cmd.Class = harmless
	c.payload(slices.Concat([]string{"docker", "compose"}, c.operands))
}

func (c *call) clusterRead() {
	if c.prog.name == "cluster-info" && len(c.operands) > 0 { // "dump" writes files
		c.cmd.Class = changes
	}
}

// terraform knows "apply -destroy" for "destroy".
func (c *call) terraform() {
	c.useOperands()
	if c.prog.name == "apply" && c.has("-destroy") {
		c.guessCommand(slices.Concat([]string{c.cmd.Name, "destroy"}, c.rest))
	}
}

func (c *call) bucketCopy() {
	for i, operand := range c.operands {
		if !strings.HasPrefix(operand, "s3://") {
			c.use(c.prog.role(min(i, 1)), operand)
		}
	}
}
