package program

// goalRunners run every goal that they are given.
var goalRunners = []spelling{
	{
		names:  "make gmake",
		goals:  &goalSyntax{assignments: true, counts: "-j -l --jobs --load-average --max-load"},
		values: "-C -E -f -I -o -W --directory --eval --file --makefile --include-dir --old-file --assume-old --new-file --assume-new --what-if",
		switches: "-b -m -B -d -e -h -i -k -L -n -p -q -r -R -s -S -t -v -w --always-make --debug --environment-overrides " +
			"--ignore-errors --keep-going --check-symlink-times --just-print --dry-run --recon --output-sync --print-data-base " +
			"--question --no-builtin-rules --no-builtin-variables --silent --quiet --no-silent --no-keep-going --stop --touch " +
			"--trace --print-directory --no-print-directory --warn-undefined-variables --shuffle",
	},
	{
		names: "mvn mvnw mvnd mvnDebug",
		goals: &goalSyntax{mayRun: mavenMayRun},
		includes: mavenPhases("pre-clean clean post-clean", "pre-site site post-site site-deploy",
			"validate initialize generate-sources process-sources generate-resources process-resources compile process-classes "+
				"generate-test-sources process-test-sources generate-test-resources process-test-resources test-compile "+
				"process-test-classes test prepare-package package pre-integration-test integration-test post-integration-test "+
				"verify install deploy release:perform"),
		values: "-b -D -f -gs -gt -l -P -pl -rf -s -t -T --builder --color --define --file --global-settings --global-toolchains " +
			"--log-file --activate-profiles --projects --resume-from --settings --toolchains --threads",
		switches: "-am -amd -B -C -c -cpu -e -fae -ff -fn -llr -N -npr -npu -nsu -ntp -o -q -U -up -V -X --also-make " +
			"--also-make-dependents --batch-mode --strict-checksums --lax-checksums --errors --fail-at-end --fail-fast --fail-never " +
			"--non-recursive --no-snapshot-updates --no-transfer-progress --offline --quiet --update-snapshots --show-version --debug",
	},
	{
		names:    "gradle gradlew",
		goals:    &goalSyntax{within: gradleWithin, mayRun: gradleMayRun},
		includes: map[string]string{"test": "check build", "check": "build", "assemble": "build", "jar": "assemble build"},
		values: "-b -c -D -g -I -p -P -x --build-file --settings-file --system-prop --gradle-user-home --init-script --project-dir " +
			"--project-prop --exclude-task --console --warning-mode --max-workers --include-build --project-cache-dir --priority " +
			"--dependency-verification --tests --args --configuration --dependency",
		switches: "-a -d -i -m -q -s -S -t -w --no-rebuild --debug --info --dry-run --quiet --stacktrace --full-stacktrace --continuous " +
			"--warn --daemon --no-daemon --offline --parallel --no-parallel --continue --build-cache --no-build-cache " +
			"--configuration-cache --no-configuration-cache --configure-on-demand --no-configure-on-demand --refresh-dependencies " +
			"--rerun-tasks --rerun --fail-fast --profile --scan --no-scan --watch-fs --no-watch-fs --write-locks --all",
	},
	{
		names:    "ant",
		goals:    &goalSyntax{},
		values:   "-D -f -file -buildfile -l -logfile -lib -logger -listener -propertyfile -inputhandler -nice -main",
		switches: "-q -quiet -S -silent -v -verbose -d -debug -e -emacs -k -keep-going -noinput -nouserlib -noclasspath -autoproxy",
	},
	{
		names:    "ninja",
		goals:    &goalSyntax{},
		values:   "-C -f -j -k -l -d -w",
		switches: "-n -v --verbose --quiet",
	},
	{
		names:    "rake",
		goals:    &goalSyntax{assignments: true, counts: "-j --jobs", separators: "["},
		values:   "-C -I -r --directory --libdir --require",
		switches: "-B -m -n -q -s -t -v --build-all --multitask --dry-run --quiet --silent --trace --verbose --backtrace",
	},
	{
		names:    "just",
		goals:    &goalSyntax{assignments: true, separators: ":/"},
		values:   "-d -f -E --working-directory --justfile --dotenv-path --dotenv-filename --color",
		switches: "-n -q -v --dry-run --quiet --verbose --yes --no-deps --no-dotenv --unstable",
	},
	{
		names:    "task go-task",
		goals:    &goalSyntax{assignments: true, passesRest: true},
		values:   "-C -d -o -t --concurrency --dir --output --taskfile",
		switches: "-f -n -p -s -v -w -x -y --force --dry --parallel --silent --verbose --watch --exit-code --yes",
	},
	{
		names:    "sbt sbtn",
		goals:    &goalSyntax{separators: " ;/:+~"},
		values:   "-D -J -mem --mem -java-home --java-home -sbt-version --sbt-version",
		switches: "-v -d -batch --batch -no-colors --no-colors --client --verbose --debug --info --warn --error",
	},
	{names: "rails", goals: &goalSyntax{namespaced: true, assignments: true, separators: "["}, values: "-e --environment", switches: "-t --trace"},
	{names: "lein", goals: &goalSyntax{separators: ","}, switches: "-o -U"},
	{names: "grunt gulp", goals: &goalSyntax{separators: ":"}},
}
