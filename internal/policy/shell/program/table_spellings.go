package program

const (
	uvValues   = "-p --python --directory --project --cache-dir --config-file --color"
	uvSwitches = "-n --quiet --verbose --offline --no-cache --no-config --no-progress --native-tls"
)

// packageManagers are the spellings of programs that install packages.
var packageManagers = []spelling{
	{
		names:  "npm",
		words:  true,
		values: "-w --loglevel --cache --userconfig --tag --omit --include --otp --access --scope",
		switches: "-d -dd -f -q -y -D -E -ws --quiet --verbose --force --yes --workspaces --include-workspace-root --if-present " +
			"--ignore-scripts --foreground-scripts --offline --prefer-offline --no-audit --no-fund --no-progress --no-color --json " +
			"--save --no-save --save-dev --save-exact --production --legacy-peer-deps --dry-run",
		aliases: []string{
			"install, i, add, in, ins, inst, insta, instal, isnt, isnta, isntal, isntall",
			"ci, clean-install, ic, install-clean, isntall-clean", "install-test, it", "install-ci-test, cit, sit, clean-install-test",
			"uninstall, unlink, remove, rm, r, un", "update, u, up, upgrade, udpate", "run, run-script, rum, urn",
			"test, t, tst, run test", "start, run start", "stop, run stop", "restart, run restart", "exec, x", "init, create, innit",
			"view, v, info, show", "ls, list", "search, s, se, find", "config, c", "config set, set", "config get, get", "link, ln",
			"rebuild, rb", "dedupe, ddp", "explain, why", "owner, author", "dist-tag, dist-tags", "adduser, add-user", "version, verison", //nolint:misspell // npm takes it
		},
		includes: map[string]string{
			"install": "ci, install-test, install-ci-test", "ci": "install-ci-test", "test": "install-test, install-ci-test",
			"login": "adduser", "adduser": "login",
		},
		prefixes:    "true, false", // a switch may be given one
		abbreviated: true,
		whole:       "help star",
	},
	{
		names:  "yarn yarnpkg",
		values: "--cache-folder --modules-folder --mutex --network-timeout",
		switches: "--verbose --offline --prefer-offline --frozen-lockfile --immutable --pure-lockfile --non-interactive " +
			"--ignore-scripts --ignore-engines --no-progress --json",
		bare:     "install",
		aliases:  []string{"upgrade, up"},
		includes: map[string]string{"install": "add, workspaces focus", "publish": "npm publish"},
		prefixes: "global, workspace *, workspaces, workspaces foreach",
		builtins: "access add audit autoclean bin cache check config constraints create dedupe dlx exec explain generate-lock-entry " +
			"global help import info init install licenses link list login logout node npm outdated owner pack patch patch-commit " +
			"plugin policies publish rebuild remove run search set stage tag team unlink unplug up upgrade upgrade-interactive " +
			"version versions why workspace workspaces",
	},
	{
		names:  "pnpm",
		values: "-F --filter-prod --reporter --loglevel --workspace-concurrency --store-dir",
		switches: "-r -w --recursive --workspace-root --parallel --stream --if-present --frozen-lockfile --offline " +
			"--prefer-offline --ignore-scripts",
		aliases: []string{"install, i", "install-test, it", "remove, rm, uninstall, un", "update, up, upgrade", "run, run-script",
			"test, t, tst", "list, ls", "link, ln", "rebuild, rb", "config, c"},
		includes: map[string]string{"install": "add, ci, install-test", "add": "install *", "test": "install-test"},
		prefixes: "recursive, multi, m",
		builtins: "access add adduser approve-builds audit bin bugs c cache ci config create dedupe deploy deprecate dist-tag dlx docs " +
			"doctor edit env exec fetch get help i import info init install install-test it licenses link list ll ln login logout ls m " +
			"multi outdated owner pack patch patch-commit patch-remove ping pkg prefix profile prune publish rb rebuild recursive " +
			"remove repo rm root run run-script search self-update server set setup show star store t team token tst un uninstall " +
			"unlink unpublish up update upgrade v version view whoami why",
	},
	{
		names:    "bun",
		values:   "-F --filter --cwd --env-file",
		switches: "-b --bun --silent --watch --hot",
		aliases:  []string{"install, i", "add, a", "remove, rm", "create, c"},
		includes: map[string]string{"install": "add, ci", "add": "install *"},
		builtins: "a add audit build c ci create exec help i info init install link outdated patch pm publish remove repl rm run " +
			"test unlink update upgrade why x",
	},
	{
		names:    "pip",
		values:   "--python --keyring-provider --retries --exists-action --trusted-host --cert --client-cert --use-feature --use-deprecated",
		switches: "--debug --require-virtualenv --no-input --no-color --no-python-version-warning",
		includes: map[string]string{"install": "sync"}, // of uv pip
	},
	{
		names:    "uv",
		values:   uvValues,
		switches: uvSwitches,
		subs: []row{{
			names: "run", values: uvValues + " --package --extra --group --env-file",
			switches: uvSwitches + " -q -v --frozen --locked --no-sync --no-dev --all-extras --all-groups --all-packages",
		}},
		aliases:  []string{"venv, virtualenv, v", "pip list, pip ls"},
		includes: map[string]string{"pip install": "pip sync"},
	},
	{
		names:    "poetry",
		values:   "-C -P --directory --project",
		switches: "-n --no-interaction --quiet --verbose --ansi --no-ansi --no-cache --no-plugins",
		includes: map[string]string{"install": "sync"},
	},
	{
		names:    "conda mamba micromamba",
		values:   "-n -p -r --name --prefix --root-prefix",
		switches: "-y --yes --quiet --verbose --json --no-plugins",
		aliases:  []string{"remove, uninstall", "update, upgrade"},
		includes: map[string]string{"install": "create, env create, env update", "create": "env create", "remove": "env remove"},
	},
	{
		names:    "cargo",
		switches: "--verbose",
		aliases:  []string{"build, b", "check, c", "doc, d", "run, r", "test, t", "remove, rm"},
	},
	{names: "gem", aliases: []string{"install, i", "signin, login", "signout, logout"}, abbreviated: true},
	{
		names:       "bundle bundler",
		values:      "-j -r --jobs --retry --gemfile --path --without",
		switches:    "-V --verbose --quiet --no-color --local",
		bare:        "install",
		aliases:     []string{"install, i", "exec, e, ex, exe", "cache, package, pack", "list, ls"},
		abbreviated: true,
	},
	{
		names:       "composer",
		values:      "-d --working-dir",
		switches:    "-n -q -v --no-interaction --quiet --verbose --no-ansi --no-plugins --no-scripts",
		aliases:     []string{"install, i", "update, u, upgrade", "require, r", "remove, rm, uninstall", "run-script, run"},
		abbreviated: true,
	},
	{
		names:    "apt apt-get aptitude",
		values:   "--option --config-file --target-release",
		switches: "-f -s --assume-yes --no-install-recommends --fix-broken --simulate --dry-run --purge",
		aliases:  []string{"dist-upgrade, full-upgrade", "autoremove, auto-remove"},
		includes: map[string]string{
			"install": "reinstall, build-dep, satisfy", "remove": "purge, autoremove, autopurge",
			"purge": "autopurge, remove --purge, autoremove --purge", "upgrade": "dist-upgrade",
		},
	},
	{
		names:    "yum dnf microdnf",
		aliases:  []string{"install, in", "remove, rm, erase", "upgrade, update, up"},
		includes: map[string]string{"install": "reinstall, localinstall, groupinstall, group install", "remove": "autoremove"},
	},
	{
		names:    "brew",
		aliases:  []string{"install, instal", "uninstall, remove, rm, uninstal", "list, ls", "update, up", "link, ln"},
		includes: map[string]string{"install": "reinstall"},
	},
}

const (
	composeValues   = "-f -p --file --project-name --project-directory --env-file --profile --ansi --progress --parallel"
	composeSwitches = "--compatibility --dry-run --verbose"
)

var composeSubs = []row{{names: "logs rm", switches: "-f"}}

// operationsTools are the spellings of programs that act on containers, clusters and repositories.
var operationsTools = []spelling{
	{
		names:    "docker podman nerdctl",
		values:   "--tlscacert --tlscert --tlskey",
		switches: "--remote",
		subs:     []row{{names: "compose", values: composeValues, switches: composeSwitches, subs: composeSubs}},
		aliases: []string{
			"push, image push", "pull, image pull", "build, image build, builder build, buildx build, buildx b", "tag, image tag",
			"rmi, image rm, image remove", "images, image ls, image list", "save, image save", "load, image load", "import, image import",
			"history, image history", "ps, container ls, container list, container ps", "rm, container rm, container remove",
			"run, container run", "exec, container exec", "create, container create", "start, container start", "stop, container stop",
			"restart, container restart", "kill, container kill", "cp, container cp", "commit, container commit", "logs, container logs",
			"attach, container attach", "export, container export", "pause, container pause", "update, container update",
			"unpause, container unpause", "rename, container rename", "diff, container diff", "port, container port",
			"stats, container stats", "top, container top", "wait, container wait", "events, system events",
			"info, system info", "volume rm, volume remove", "volume ls, volume list", "network rm, network remove",
			"network ls, network list",
		},
		includes: map[string]string{
			"push": "build --push, buildx bake --push, compose build --push, compose push, manifest push",
			"rm":   "container prune, system prune", "rmi": "image prune, system prune",
			"volume rm": "volume prune, system prune --volumes", "volume prune": "system prune --volumes",
		},
	},
	{
		names:    "docker-compose podman-compose",
		values:   composeValues,
		switches: composeSwitches,
		subs:     composeSubs,
	},
	{
		names: "kubectl oc",
		values: "--as-uid --cache-dir --certificate-authority --client-certificate --client-key --tls-server-name --v " +
			"--vmodule --username --password --profile --profile-output --log-flush-frequency --field-selector --sort-by",
		switches: "--warnings-as-errors --disable-compression --match-server-version " +
			"-w --watch --all --no-headers --show-labels --ignore-not-found",
		nouns: []string{
			"Pod pod pods po", "Namespace namespace namespaces ns", "Deployment deployment deployments deploy",
			"Service service services svc", "Secret secret secrets", "ConfigMap configmap configmaps cm", "Node node nodes no",
			"StatefulSet statefulset statefulsets sts", "DaemonSet daemonset daemonsets ds", "Job job jobs",
			"ReplicaSet replicaset replicasets rs", "CronJob cronjob cronjobs cj", "Ingress ingress ingresses ing",
			"ServiceAccount serviceaccount serviceaccounts sa", "PersistentVolume persistentvolume persistentvolumes pv",
			"PersistentVolumeClaim persistentvolumeclaim persistentvolumeclaims pvc", "Event event events ev",
			"CustomResourceDefinition customresourcedefinition customresourcedefinitions crd crds",
			"NetworkPolicy networkpolicy networkpolicies netpol", "Role role roles", "RoleBinding rolebinding rolebindings",
			"ClusterRole clusterrole clusterroles", "ClusterRoleBinding clusterrolebinding clusterrolebindings",
		},
		aliases:  []string{"config use-context, config use"},
		includes: map[string]string{"delete": "apply --prune, replace --force"},
	},
	{
		names: "helm",
		values: "--kube-apiserver --kube-token --kube-as-user --kube-as-group --kube-ca-file --kube-tls-server-name " +
			"--registry-config --repository-cache --repository-config --content-cache --burst-limit --qps --color --colour",
		switches: "--kube-insecure-skip-tls-verify",
		aliases: []string{"uninstall, delete, del, un", "list, ls", "pull, fetch", "show, inspect", "history, hist",
			"dependency, dep, dependencies", "repo remove, repo rm", "repo list, repo ls", "repo update, repo up",
			"dependency update, dependency up", "dependency list, dependency ls", "plugin install, plugin add",
			"plugin uninstall, plugin rm, plugin remove"},
		includes: map[string]string{"install": "upgrade --install, upgrade -i"},
	},
	{
		names:    "terraform tofu",
		switches: "-no-color",
		aliases:  []string{"workspace, env"},
		includes: map[string]string{"destroy": "apply -destroy", "apply": "destroy"},
	},
	{names: "git", aliases: []string{"add, stage", "remote remove, remote rm"}, includes: map[string]string{"push": "subtree push, lfs push, send-pack"}},
	{
		names: "gh",
		aliases: []string{"pr checkout, co", "pr create, pr new", "pr list, pr ls", "issue create, issue new", "issue list, issue ls",
			"repo create, repo new", "repo list, repo ls", "release create, release new", "release list, release ls",
			"gist create, gist new", "run list, run ls", "workflow list, workflow ls", "secret delete, secret remove",
			"variable delete, variable remove", "extension, extensions, ext", "codespace, cs"},
	},
}
