package program

// pythonTools are the programs that python -m also starts.
const pythonTools = "pip pipx uv poetry pipenv pdm hatch conda twine build venv virtualenv pytest unittest tox nox coverage " +
	"pylint flake8 pyflakes pycodestyle mypy pyright ruff black isort autopep8 yapf bandit yamllint codespell " +
	"compileall py_compile sphinx mkdocs django flask uvicorn alembic ansible cmake ninja sqlite3"

// IsPythonTool reports whether a program is known to be a Python module of the same name too.
func IsPythonTool(name string) bool { return listed(pythonTools, name) }

// IsListed reports whether the tables describe a program.
func IsListed(name string) bool { return lookup(name) != unknownProgram }
