#!/usr/bin/env bash
# Prints a directory with the pinned packages of a project in test/e2e/testdata/projects, laid out as
# a registry serves them, and fetches them on first use. The tests themselves reach no public registry.
#
#   hack/project-packages.sh python|java

# shellcheck source=hack/lib.sh
source "$(dirname "$0")/lib.sh"

PROJECTS=$ROOT/test/e2e/testdata/projects

fetch_wheels() {
  local wheel name
  need python3-pip:pip3
  say "Fetching the Python project's packages (once)"
  pip3 download --quiet --disable-pip-version-check --no-deps --only-binary :all: --dest "$1" -r "$PROJECTS/python/requirements.txt"
  for wheel in "$1"/*.whl; do
    name=${wheel##*/}
    mkdir "$1/${name%%-*}"
    mv "$wheel" "$1/${name%%-*}"
  done
}

# Maven fetches some of its plugins' parts only as it runs the tests, which fail until the agent has done its work.
fetch_artifacts() {
  need maven:mvn default-jdk-headless:javac
  say "Fetching the Java project's packages (once)"
  mkdir -p "$1"
  cp -r "$PROJECTS/java" "$1/project"
  mvn --batch-mode --file "$1/project" -Dmaven.repo.local="$1" -Dmaven.test.failure.ignore test >"$1/log" 2>&1 || {
    tail -n 20 "$1/log" >&2
    die "Maven failed; its whole log is $1/log"
  }
  rm -r "$1/project" "$1/log"
}

case ${1-} in
  python) cached "wheels-$(digest <"$PROJECTS/python/requirements.txt")" fetch_wheels ;;
  java) cached "artifacts-$(digest <"$PROJECTS/java/pom.xml")" fetch_artifacts ;;
  *) die "usage: $0 python|java" ;;
esac
