# One set of build flags, so that every target shares one build cache.
export CGO_ENABLED := 0

.PHONY: help demo test test-console test-race test-upgrade test-nodes test-two-nodes test-integrations test-model test-projects test-pull-requests test-console-install test-outages test-harnesses cli harness-images dist install bench bench-demo chaos corpus generate verify cluster-up deploy cluster-down

help: ## List the targets.
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  %-18s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

demo: ## Run the example on a local cluster. For a real model, set MODEL=local, or MODEL and API_KEY.
	@hack/demo.sh

test: ## Run the tests: unit, envtest, the console, and end to end on a local cluster.
	@hack/test.sh

test-console: ## Drive the web console in Chromium, against a real API server. FOCUS=TEXT picks specs.
	@hack/test-console.sh $(if $(FOCUS),-ginkgo.focus "$(FOCUS)")

test-race: ## Run the unit tests and envtest under the race detector. Slow. PACKAGES=./internal/text picks packages.
	@hack/test-unit.sh -race $(PACKAGES)

test-upgrade: ## Upgrade from 0.1.0 with runs in flight. Slow. It replaces this checkout's local cluster.
	@hack/test-upgrade.sh

test-nodes: ## Boot Debian's kernels with AppArmor in a VM, and test the installer and the sandboxes there. Slow.
	@hack/test-nodes.sh

test-two-nodes: ## Lose and drain a node, and enforce NetworkPolicies. Slow. It replaces this checkout's local cluster.
	@hack/test-two-nodes.sh

test-integrations: ## Queue runs with the real Kueue, and apply them with Flux's library. Slow.
	@hack/test-integrations.sh

test-model: ## Have a small real model do runs on a local cluster. Slow. RUNS=10 repeats the job.
	@hack/test-model.sh

test-projects: ## Fix a Python, a Node, a Go and a Java project under the policies to start from. Slow.
	@hack/test-projects.sh

test-pull-requests: ## Have runs open pull requests in a real Gitea, and follow them up. Slow.
	@hack/test-pull-requests.sh

test-console-install: ## Sign in to the chart's console on a local cluster, and approve a call. Slow.
	@hack/test-console-install.sh

test-outages: ## Have runs wait for what is missing, and delete them while no manager runs. Slow.
	@hack/test-outages.sh

test-harnesses: ## Run the real Claude Code and Codex, and a hostile stand-in, against the scripted model. Slow.
	@hack/test-harnesses.sh

harness-images: ## Build the images of Claude Code and Codex from npm, in bin/images. HARNESS=codex picks one; ARCH=arm64.
	@hack/harness-images.sh $(HARNESS)

cli: ## Build bin/kubectl-gatehouse.
	go build -ldflags '-s -w' -o bin/ ./cmd/kubectl-gatehouse
	ln -sf kubectl-gatehouse bin/kubectl_complete-gatehouse

dist: ## Write a release to dist/. See docs/tasks/install.md for VERSION, PLATFORMS and BASE_URL.
	@hack/dist.sh

DIST ?= dist
$(DIST)/SHA256SUMS: go.mod $(shell find agentimage api charts cmd controllers internal -type f)
	@PLATFORMS="$(or $(PLATFORMS),linux/amd64 linux/arm64)" hack/dist.sh
# The release that is there may have been built with other settings.
.PHONY: $(if $(VERSION)$(PLATFORMS)$(BASE_URL),$(DIST)/SHA256SUMS)

install: $(if $(REGISTRY),$(DIST)/SHA256SUMS) ## Push the images to REGISTRY, and install into your kubeconfig's cluster. ARGS go to the installer.
	$(if $(REGISTRY),,$(error name a registry that you can push to: make install REGISTRY=registry.example.com/gatehouse))
	@HELM="$${HELM:-$$(command -v helm || hack/tool.sh --path helm)}" $(DIST)/install.sh --registry "$(REGISTRY)" $(ARGS)

bench: ## Measure speed on the local cluster, against baselines. ONLY=start,batch picks measurements.
	@hack/bench.sh $(if $(ONLY),-only $(ONLY))

bench-demo: ## Time the demo from cold caches, in a copy of this checkout. Slow.
	@hack/bench-demo.sh

chaos: ## Inject faults on the local cluster, and check the promises. SEED replays; FAULTS defaults to 200.
	@hack/chaos.sh $(if $(SEED),-seed $(SEED)) $(if $(FAULTS),-faults $(FAULTS))

CORPUS ?= ../shared/data
corpus: ## Judge the commands and replay the model replies in CORPUS.
	go run ./hack/corpus -data $(CORPUS)

generate: ## Rewrite the generated files.
	@hack/generate.sh

verify: ## Check the generated files, and run go vet, golangci-lint, biome, tsc, shellcheck and actionlint.
	@hack/verify.sh

cluster-up: ## Start the local cluster.
	@hack/cluster/up.sh

deploy: ## Build the images and install the chart in the local cluster.
	@hack/deploy.sh

cluster-down: ## Stop the local cluster.
	@hack/cluster/down.sh
