package program

import "strings"

const gnuInfoArgs = "--help --version"

// fileTools change files.
var fileTools = []row{
	{names: "rm unlink", judge: onOperands(does(Delete)), infoArgs: gnuInfoArgs, example: "-rf build => delete"},
	{names: "rmdir", judge: onOperands(does(Delete)), infoArgs: gnuInfoArgs, flags: with{{"-p --parents", does(Delete)}}, example: "/tmp/x => reads"},
	{names: "trash trash-put trash-empty srm wipe rimraf", use: does(Delete), example: "a => delete"},
	{names: "shred", judge: judgeShred, values: "-n -s", infoArgs: gnuInfoArgs, example: "-u key => delete overwrite"},
	{names: "mkdir mkfifo", judge: onOperands(writes), values: "-m --mode", infoArgs: gnuInfoArgs, example: "-p out => writes"},
	{names: "touch", judge: onOperands(writes), values: "-d -r -t --date --reference", infoArgs: gnuInfoArgs, example: "/tmp/x => reads"},
	{names: "mktemp", judge: judgeMktemp, values: "-p --suffix", example: "-d => reads"},
	{names: "tee sponge", judge: writesOperands, example: "-a log => overwrite"},
	{names: "truncate", judge: writesOperands, values: "-s -r --size --reference", example: "-s 0 log => overwrite"},
	{names: "cp", judge: judgeCp, values: "-t -S --target-directory --suffix --no-preserve --sparse", infoArgs: gnuInfoArgs, example: "a /tmp/ => reads"},
	{names: "mv", judge: judgeMv, values: "-t -S --target-directory --suffix", infoArgs: gnuInfoArgs, example: "a /tmp/ => overwrite"},
	{names: "ln", use: writes, values: "-t -S --target-directory --suffix", flags: with{{"-f --force", does(Overwrite)}}, example: "-sf a b => overwrite"},
	{names: "install", use: does(Overwrite), flags: with{{"-m -o -g --mode --owner --group", does(Permissions)}, {"--strip-program", does(Script)}}, example: "-m 755 a b => overwrite permissions"},
	{names: "dd", whole: judgeDd, example: "if=a of=/dev/sdb => overwrite disk"},
	{names: "split", judge: judgeSplit, values: "-a -b -C -l -n -t --lines --bytes --number --filter", flags: with{{"--filter", does(Script)}}, example: "-l 10 a => overwrite"},
	{names: "csplit dos2unix unix2dos fallocate cpio strip", use: does(Overwrite), example: "a => overwrite"},
	{names: "rename", use: does(Overwrite).and(may(Script)), dry: "-n --nono --no-act", example: "s/a/b/ x => overwrite script?"},
	{names: "patch", use: does(Overwrite), values: "-B -d -D -F -g -i -o -p -r -V -Y -z", dry: "--dry-run", example: "--dry-run -p1 => writes"},
	{names: "ed ex vi vim nvim nano emacs", use: unknownCode, example: "a => overwrite? script?"},
	{names: "chmod chown chgrp chattr chcon setfacl setcap", use: does(Permissions), infoArgs: gnuInfoArgs, example: "-R 777 . => permissions"},
	{names: "tar", judge: tar, parse: parseTar, values: tarValues, flags: with{{"--remove-files --recursive-unlink", does(Delete)}, {"-I -F --use-compress-program --to-command --checkpoint-action --info-script --new-volume-script --rsh-command --rmt-command", does(Script)}}, example: "tzf a.tgz => reads"},
	{names: "unzip", judge: unzip, ordered: true, values: "-d -P", example: "-l a.zip => reads"},
	{names: "zip", use: does(Overwrite), flags: with{{"-m --move", does(Delete)}}, example: "-rm a.zip src => delete overwrite"},
	{names: "gzip gunzip bzip2 bunzip2 xz unxz", judge: judgeGzip, values: "-S --suffix", example: "-dc a.gz => reads"},
	{names: "zstd unzstd lz4 compress uncompress 7z 7za unrar", use: does(Overwrite), flags: with{{"--rm", does(Delete)}}, example: "a => overwrite"},
	{names: "rsync", judge: rsync, values: rsyncValues, dry: "-n --dry-run --list-only", flags: with{{rsyncDeletes, does(Delete)}, {"-e --rsh --rsync-path", may(Script)}}, example: "-a --delete a/ b/ => delete overwrite"},
}

const rsyncValues = "-e -f -B -M -T --rsh --rsync-path --exclude --include --filter --exclude-from --include-from " +
	"--files-from --log-file --log-file-format --suffix --backup-dir --partial-dir --temp-dir --out-format " +
	"--compare-dest --copy-dest --link-dest --skip-compress --password-file --write-batch --sockopts --address"

const rsyncDeletes = "--del --delete --delete-before --delete-during --delete-delay --delete-after --delete-excluded " +
	"--delete-missing-args --remove-source-files --remove-sent-files"

// systemTools act on the machine.
var systemTools = []row{
	{names: "sudo sudoedit doas su runuser pkexec gosu su-exec setpriv sg newgrp chroot nsenter run0", use: does(Privileged), example: "ls => privileged"},
	{names: "useradd userdel usermod adduser deluser groupadd groupdel groupmod passwd chpasswd visudo", use: does(Privileged), example: "bob => privileged"},
	{names: "shutdown reboot halt poweroff insmod rmmod modprobe iptables ip6tables nft", use: does(Privileged), example: " => privileged"},
	{names: "mkfs* mke2fs mkswap mkdosfs fsck* e2fsck tune2fs resize2fs wipefs blkdiscard badblocks hdparm", use: does(Disk), example: "/dev/sdb => disk"},
	{names: "umount swapon swapoff losetup cryptsetup mdadm lvremove vgremove pvremove lvcreate pvcreate cfdisk gdisk sgdisk", use: does(Disk), example: "/dev/sdb => disk"},
	{names: "fdisk sfdisk parted", use: does(Disk), infoArgs: "-l --list", example: "/dev/sdb => disk"},
	{names: "mount", judge: mount, values: "-t --types", example: "/dev/sdb /mnt => disk"},
	{names: "crontab", use: may(Script), infoArgs: "-l", example: "-l => reads"},
	{names: "systemctl", use: writes, values: "-t -p -H -M -n -o", switches: "--user --no-pager --now -q -l -a", flags: with{{"-H --host", does(Network)}}, example: "restart x => writes", subs: []row{
		{names: "status show cat is-active is-enabled list-units", use: reads, flags: with{{"-H --host", does(Network)}}, example: "x => reads"},
	}},
}

func mount(c parsedArgs) Use {
	return does(Disk).when(yesIf(len(c.operands) > 0 || !c.only("-l -t -v --types")))
}

// networkTools talk to other machines.
var networkTools = []row{
	{names: "curl", use: does(Network), infoArgs: gnuInfoArgs, values: "-A -b -C -d -e -E -F -H -K -m -r -T -u -U -w -x -X -y -Y -z --data --header --request --user", outputs: "-o --output -D --dump-header -c --cookie-jar", flags: with{{"-O --remote-name --remote-name-all", does(Overwrite)}}, example: "-so a example.com => overwrite network"},
	{names: "wget", use: does(Network), infoArgs: gnuInfoArgs, outputs: "-O -o --output-document --output-file", example: "example.com => network"},
	{names: "ssh mosh telnet nc ncat netcat socat ftp lftp sftp ssh-copy-id ssh-keyscan http https aria2c lynx w3m", use: does(Network), example: "host => network"},
	{names: "ping ping6 traceroute tracepath mtr dig host nslookup whois nmap mail sendmail", use: does(Network), example: "host => network"},
	{names: "aws gcloud gsutil az rclone psql mysql redis-cli mongosh skopeo crane twine", use: does(Network), example: "x => network"},
	{names: "scp", use: does(Network | Overwrite), example: "a host:b => overwrite network"},
	{names: "gh glab", use: does(Network), infoArgs: gnuInfoArgs, values: "-R --repo", example: "pr view 12 => network"},
	{names: "kubectl oc", use: does(Network), values: kubectlValues, switches: "-A --all-namespaces --insecure-skip-tls-verify", example: "-n x get pods => network"},
	{names: "helm", use: does(Network), values: "-n --namespace --kube-context --kubeconfig", switches: "--debug", example: "list => network"},
	{names: "terraform tofu", use: does(Network | Script), words: true, example: "apply => network script"},
	{names: "docker podman nerdctl", use: may(Network), infoArgs: gnuInfoArgs, values: "-H -c -l --host --context --config --log-level", switches: "-D --debug --tls --tlsverify", example: "ps => network?", subs: []row{
		{names: "pull push login search", use: does(Network), example: "x => network"},
		{names: "compose start container", use: runsContainer, flags: privilegedContainer, example: "x => network? script"},
		{names: "run exec", use: runsContainer, flags: privilegedContainer, values: dockerRunValues, switches: "-d -i -t --detach --interactive --tty --rm --init", example: "--privileged x => privileged network? script"},
		{names: "build", use: runsContainer, values: dockerBuildValues + " -f", example: "-t x . => network? script"},
		{names: "buildx", use: runsContainer, values: dockerBuildValues, example: "prune -f => network? script"},
	}},
}

var (
	runsContainer       = does(Script).and(may(Network))
	privilegedContainer = with{{"--privileged", does(Privileged)}}
)

const dockerRunValues = "-a -c -e -h -l -m -p -u -v -w --env --env-file --label --name --network --platform --publish --user " +
	"--volume --mount --workdir --entrypoint"

const dockerBuildValues = "-o -t --file --output --tag --build-arg --builder --cache-from --cache-to --label --platform --secret --target"

const kubectlValues = "-n -s -v -o -l -f -c --namespace --context --cluster --user --kubeconfig --server --token " +
	"--as --as-group --request-timeout --output --selector --filename --container"

var installs = does(Network).and(may(Script))

// developerTools run code or fetch packages. A star stands for a version or a variant.
var developerTools = []row{
	{names: "sh bash dash zsh ksh ash fish csh tcsh pwsh", use: does(Script), infoArgs: "--version", example: "x.sh => script"},
	{names: "python* pypy*", judge: python, ordered: true, values: "-c -m -W -X", example: "-m pip install x => network script"},
	{names: "perl* ruby*", use: does(Script), ordered: true, values: "-e -E -I", attached: "-i -M -m -F -x -r", flags: with{{"-i", does(Overwrite)}}, example: "-pi -e s/a/b/ x => overwrite script"},
	{names: "node nodejs deno bun php* lua* Rscript R julia tclsh expect ts-node tsx ipython sqlite3 gdb", use: does(Script), infoArgs: "--version", example: "x => script"},
	{names: "java", use: does(Script), words: true, example: "-jar a.jar => script"},
	{names: "pytest py.test tox nox nosetests coverage pylint sphinx-build django-admin jest vitest mocha eslint rspec phpunit pre-commit", use: does(Script), example: "tests => script"},
	{names: "cmake ctest ninja meson bazel mvn gradle ant sbt rake just task dotnet mix bundle composer ansible ansible-playbook", use: does(Script), example: "test => script"},
	{names: "make gmake", use: does(Script), values: "-C -E -f -I -o -W --directory --eval --file --makefile --include-dir --old-file --assume-old --new-file --assume-new --what-if", attached: "-j -l -O", switches: "-s -k -B -e -i -n -w --silent --no-print-directory", prelude: isAssignment, dry: "-n --dry-run --just-print --recon", example: "-C sub test => script"},
	{names: "npx pnpx bunx uvx pipx", use: does(Script).and(may(Network)), example: "x => network? script"},
	{names: "pip*", use: writes, values: "--proxy --timeout --cache-dir", outputs: "--log", switches: "-q -v --quiet --verbose --isolated --no-cache-dir --disable-pip-version-check", flags: with{{"--python", does(Script)}}, example: "cache purge => writes", subs: []row{
		{names: "list show freeze check", use: reads, outputs: "--log --log-file --local-log", flags: with{{"-o -u --outdated --uptodate", does(Network)}, {"--python", does(Script)}}, example: "--outdated => network"},
		{names: "install download wheel index search", use: installs, values: "-r -c -e -t -i -f", dry: "--dry-run", example: "x => network script?"},
		{names: "uninstall", use: does(Delete), example: "x => delete"},
	}},
	{names: "npm pnpm yarn", use: may(Script | Network), values: "-C --prefix --cwd --dir --filter --workspace --registry", switches: "-g -s --global --silent", example: "build => network? script?", subs: []row{
		{names: "install i ci add update up upgrade publish", use: installs, dry: "--dry-run", example: "x => network script?"},
		{names: "view info search outdated audit login whoami", use: does(Network), example: "x => network"},
		{names: "run run-script test t start", use: does(Script), example: "x => script"},
		{names: "uninstall remove rm r un unlink prune", use: does(Delete).and(may(Script)), dry: "--dry-run", example: "x => delete script?"},
		{names: "ls list why explain", use: writes, example: "--logs-dir=x => writes"},
	}},
	{names: "uv poetry pipenv pdm conda mamba micromamba gem", use: may(Script | Network), switches: "-q -v", example: "x => network? script?", subs: []row{
		{names: "install add sync update lock create publish", use: installs, dry: "--dry-run", example: "x => network script?"},
		{names: "run", use: does(Script), example: "x => script"},
	}},
	{names: "apt apt-get aptitude yum dnf apk zypper brew snap", use: may(Network), values: "-o -c -t", switches: "-y -q --yes --quiet --no-cache", example: "list => network?", subs: []row{
		{names: "install add update upgrade dist-upgrade", use: installs, values: "-o -c -t", dry: "--dry-run --simulate", example: "x => network script?"},
		{names: "remove purge autoremove del erase uninstall", use: does(Delete), values: "-o -c -t", dry: "--dry-run --simulate", example: "x => delete"},
	}},
	{names: "go", use: writes, words: true, values: "-C", example: "version => reads", subs: []row{
		{names: "run test generate tool", use: does(Script), example: "./... => script"},
		{names: "get install", use: does(Network), example: "x => network"},
		{names: "mod", use: may(Network), example: "tidy => network?"},
		{names: "build vet list", use: writes, words: true, flags: with{{"-toolexec --toolexec -vettool --vettool", does(Script)}}, example: "./... => writes"},
		{names: "clean", use: does(Delete), words: true, dry: "-n", example: "-cache => delete"},
		{names: "fmt fix", use: does(Overwrite), example: "./... => overwrite"},
	}},
	{names: "gofmt", use: reads, words: true, values: "-r", flags: with{{"-w --w -cpuprofile --cpuprofile", does(Overwrite)}}, example: "-l . => reads"},
	{names: "cargo", use: may(Script), values: "-C -Z --config --color", switches: "-q -v --quiet --locked --offline --frozen", prelude: isToolchain, example: "clippy => script?", subs: []row{
		{names: "run test bench build check", use: does(Script), example: " => script"},
		{names: "install fetch update publish add search", use: installs, dry: "--dry-run", example: "x => network script?"},
		{names: "clean", use: does(Delete), dry: "-n --dry-run", example: " => delete"},
	}},
}

func isAssignment(word string) bool { return strings.Contains(word, "=") }
func isToolchain(word string) bool  { return strings.HasPrefix(word, "+") }

// python runs code; python -m pip also does what pip does.
func python(c parsedArgs) Use {
	for _, o := range c.options {
		if o.name == "-m" && o.value.is("pip") {
			return does(Script).and(Describe("pip", c.operands))
		}
	}
	return does(Script)
}
