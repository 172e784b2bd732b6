package program

// query lists the ways to ask some programs for a version, for help or for a setting. Each only reads.
type query struct {
	names string
	// forms are whole argument lists, separated by commas. In a form, a|b is either word, NAME is any
	// literal operand, and a last word that ends in ... may come any number of times.
	forms string
	// variables are the variables that can make these queries run other code. A name may end with *.
	variables string
}

const (
	npmListing = "NAME|-a|--all|-g|--global|--json|-l|--long|-p|--parseable|--depth|--depth=0|--depth=1|--depth=2|" +
		"--omit=dev|--prod|--production|--workspaces..."
	gitHelped = "add|am|apply|bisect|branch|checkout|cherry-pick|clean|clone|commit|config|fetch|init|merge|mv|pull|push|" +
		"rebase|remote|reset|restore|revert|rm|stash|submodule|switch|tag|worktree"
	kubectlHelped = "apply|config|create|delete|describe|diff|exec|explain|get|logs|patch|rollout|run|scale|version|wait"
)

// runWorkspaceCode lists the programs that have no read-only queries, because a file in the workspace can make even
// --version run code.
var runWorkspaceCode = []struct{ names, versionFlags, file string }{
	{"mvn", "-v|-version", ".mvn/jvm.config"},
	{"cargo rustc rustfmt rustup", "-V", "rust-toolchain.toml"},
	{"yarn", "-v", ".yarnrc.yml"},
	{"pnpm", "-v", "package.json"},
	{"poetry", "-V", ".poetry/plugins"},
	{"pdm", "-V", ".pdm-plugins"},
	{"pytest", "-V", "conftest.py"},
}

var queries = []query{
	{names: "python* pypy*", forms: "-V|-VV|--version|-h|--help"},
	{names: "pip*", forms: "-V|--version|-h|--help|help, help NAME, NAME -h|--help, config list, cache dir", variables: "PIP_PYTHON PIP_CONFIG_FILE PIP_LOG* PIP_LOCAL_LOG"},
	{names: "uv", forms: "-V|--version|-h|--help, NAME -h|--help, pip NAME -h|--help, self version"},
	{names: "uvx pipx ruff black mypy conda mamba micromamba", forms: "--version|-h|--help"},
	{names: "ruff mypy conda", forms: "-V"},
	{names: "pipenv", forms: "--version"},

	{names: "node nodejs", forms: "-v|--version|-h|--help"},
	{names: "npm", forms: "-v|--version|-h|--help, NAME -h|--help, ls|list " + npmListing + ", why|explain NAME, root|prefix -g..."},
	{names: "npm", forms: "config list|ls, config get NAME"},
	{names: "npx tsc", forms: "-v|--version|-h|--help"},
	{names: "deno", forms: "-V|--version|-h|--help"},
	{names: "bun", forms: "-v|--version"},

	{names: "java javac", forms: "-version|--version|-help|--help", variables: "JDK_*"},
	{names: "jar", forms: "--version|--help"},

	{names: "go", forms: "version, help NAME..., -h|--help, env NAME|-json|-changed...", variables: "GO* CC CXX GCCGO"},
	{names: "gcc* g++* cc c++ cpp gfortran* clang* clang++*", forms: "--version|--help|-v|-dumpversion|-dumpfullversion|-dumpmachine", variables: "CCC_* GCC_*"},
	{names: "make gmake", forms: "-v|--version|-h|--help", variables: "MAKEFLAGS GNUMAKEFLAGS"},
	{names: "cmake ctest ninja ld as ar gdb pkg-config protoc shellcheck", forms: "--version|--help"},

	{names: "ruby*", forms: "-v|--version|-h|--help"},
	{names: "gem", forms: "-v|--version", variables: "RUBYGEMS_*"},
	{names: "perl*", forms: "-v|-V|--version|-h"},
	{names: "php*", forms: "-v|--version|-h|--help|-m", variables: "PHPRC PHP_*"},
	{names: "lua*", forms: "-v", variables: "LUA_*"},

	{names: "git", forms: "-v|--version|-h|--help, " + gitHelped + " -h|--help, lfs version"},
	{names: "docker podman", forms: "-v|--version|-h|--help"},
	{names: "docker", forms: "NAME --help, compose|buildx version"},
	{names: "kubectl", forms: "-h|--help, " + kubectlHelped + " -h|--help, version --client|--client=true -o|--output|-o=json|-o=yaml|-ojson|-oyaml|--output=json|--output=yaml|json|yaml|--short...", variables: "KUBERC"},
	{names: "helm", forms: "-h|--help, version --short...", variables: "HELM_*"},
	{names: "terraform tofu", forms: "-v|-version|--version|-h|-help|--help, version -json...", variables: "TF_* TOFU_*"},
	{names: "gh", forms: "version|-h"},
	{names: "aws psql mysql redis-cli", forms: "--version"},
	{names: "curl wget ssh psql", forms: "-V"},
	{names: "curl wget", forms: "-h"},
	{names: "openssl", forms: "version -a..."},

	{names: "dpkg", forms: "--version|--print-architecture, -l|-L|-s|-S|--list|--listfiles|--status|--search NAME...", variables: "DPKG_*"},
	{names: "bash", forms: "--help"},
	{names: "ln install dd split truncate tar patch rsync zip zstd less man vim nano", forms: "--version|--help"},
	{names: "env timeout nice nohup stdbuf xargs", forms: "--version|--help"},
}
