package program

import "strings"

// pythonTools are the programs that python -m also starts.
const pythonTools = "pip pipx uv poetry pipenv pdm hatch conda twine build venv virtualenv pytest unittest tox nox coverage " +
	"pylint flake8 pyflakes pycodestyle mypy pyright ruff black isort autopep8 yapf bandit yamllint codespell " +
	"compileall py_compile sphinx mkdocs django flask uvicorn alembic ansible cmake ninja sqlite3"

// IsPythonTool reports whether a program is known to be also a Python module of the same name.
func IsPythonTool(name string) bool { return listed(pythonTools, name) }

// projectRunners are the Python tools that load the project's code, tests or plugins by design.
const projectRunners = "pytest unittest doctest tox nox coverage pylint flake8 mypy build sphinx mkdocs django flask uvicorn alembic"

// RunsProjectCode reports whether allowing a module already allows any Python code in the workspace.
func RunsProjectCode(module string) bool { return listed(projectRunners, module) }

// moduleScripts are the programs whose name is not that of their module.
var moduleScripts = map[string]string{"django": "django-admin", "sphinx": "sphinx-build"}

// ModuleAliases returns the names of the programs that may do what a module does.
func ModuleAliases(module string) []string {
	top, _, _ := strings.Cut(module, ".")
	aliases := []string{top, strings.ReplaceAll(top, "_", "-"), top + "3"}
	if script, found := moduleScripts[top]; found {
		aliases = append(aliases, script)
	}
	return aliases
}
