package program

// flagSpellings lists the groups of flags that mean the same to a program, or to one of its subcommands. The flags
// after a < do the same and more.
var flagSpellings = []struct{ names, subcommands, groups string }{
	{"rm", "", "-r -R --recursive, -f --force, -d --dir"},
	{"cp", "", "-r -R --recursive < -a --archive, -f --force, -a --archive"},
	{"mv ln", "", "-f --force"},
	{"ln", "", "-s --symbolic"},
	{"chmod chown chgrp", "", "-R --recursive"},
	{"sed", "", "-i --in-place, -f --file"},
	{"grep", "", "-r --recursive, -R --dereference-recursive"},
	{"sort", "", "-o --output"},
	{"tar", "", "-x --extract --get, -c --create, -P --absolute-names, -C --directory"},
	{"kill pkill killall", "", "-9 -KILL -SIGKILL -s=9 -s=KILL -s=SIGKILL --signal=9 --signal=KILL --signal=SIGKILL"},
	{"rsync", "", "-e --rsh, -r --recursive, -a --archive, -n --dry-run"},
	{"curl", "", "-k --insecure, -X --request, -d --data --data-raw --data-binary --data-ascii --data-urlencode --json, -F --form, " +
		"-T --upload-file, -o --output, -O --remote-name, -L --location, -u --user, -H --header, -x --proxy, -K --config"},
	{"wget", "", "-O --output-document, -r --recursive, -i --input-file"},

	{"git", "push", "-f --force, -d --delete, -u --set-upstream, -n --dry-run, --all --branches"},
	{"git", "commit", "-n --no-verify, -a --all, -m --message, -F --file, -s --signoff, -S --gpg-sign"},
	{"git", "add", "-A --all, -u --update, -p --patch"},
	{"git", "add branch checkout clean fetch mv pull rm switch tag worktree submodule", "-f --force"},
	{"git", "tag", "-d --delete"},
	{"git", "branch", "-d --delete < -D, -m --move < -M, -c --copy < -C, -f --force < -D -M -C, -D < -df, -M < -mf"},
	{"git", "switch", "-c --create, -C --force-create, -f --discard-changes"},
	{"git", "rebase", "-i --interactive, -x --exec"},
	{"git", "pull", "-r --rebase"},
	{"git", "fetch pull", "-p --prune"},
	{"git", "restore", "-S --staged, -W --worktree, -s --source"},
	{"git", "stash", "-u --include-untracked, -a --all"},

	{"npm pnpm bun", "", "-g --global --location=global, -f --force, -D --save-dev, -y --yes"},
	{"npm", "", "-w --workspace, -C --prefix"},
	{"pnpm", "", "-r --recursive, -F --filter, -C --dir"},
	{"yarn", "", "-D --dev"},
	{"pip uv", "", "-U --upgrade, -r --requirement --requirements, -e --editable, -i --index-url, -f --find-links, -t --target"},
	{"apt apt-get", "", "-y --yes --assume-yes, -o --option"},
	{"cargo", "", "-p --package, -f --force, -r --release"},
	{"make gmake", "", "-f --file --makefile, -C --directory, -B --always-make, -i --ignore-errors, -k --keep-going, -j --jobs, -E --eval"},
	{"mvn mvnw", "", "-f --file, -s --settings, -P --activate-profiles, -D --define, -U --update-snapshots, -pl --projects"},
	{"gradle gradlew", "", "-x --exclude-task, -I --init-script, -P --project-prop, -D --system-prop, -p --project-dir"},

	{"docker podman nerdctl", "run create exec container", "-v --volume < --mount, -p --publish, -u --user, -e --env, -d --detach, --net --network"},
	{"docker podman nerdctl", "rm rmi container image volume network system", "-f --force, -a --all"},
	{"docker podman nerdctl", "compose", "-v --volumes, -d --detach, -f --file"},
	{"docker-compose podman-compose", "", "-v --volumes, -d --detach, -f --file"},
	{"kubectl oc", "", "-n --namespace, -A --all-namespaces, -l --selector, -o --output, -s --server, -k --kustomize"},
	{"kubectl oc", "apply create delete replace get patch", "-f --filename, -R --recursive"},
	{"helm", "", "-n --namespace, -A --all-namespaces, -f --values, -i --install"},
	{"gh", "", "-R --repo"},
	{"gh", "api", "-X --method, -f --raw-field, -F --field"},
}
