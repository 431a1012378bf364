# check, test, build and dist need only Go. Deno, Spin, Chromium, sqlite3 and curl add tests, which say when they are skipped.
export PATH := $(CURDIR)/.tools/linters/bin:$(CURDIR)/.tools/node_modules/.bin:$(PATH)
export CGO_ENABLED := 0
# The linter caches findings with their paths, so a cache that checkouts share reports files that are gone, without their //nolint comments.
export GOLANGCI_LINT_CACHE := $(CURDIR)/.tools/lint-cache

VERSION = $(shell git describe --tags --always)

.PHONY: check test build lint explore mutants val-mutants mutation torture field bench dist clean

check: ## Search for 24 seconds: in lockstep, as the whole bridge, and as the real program. Flags go in ARGS.
	go build -o bin/ ./cmd/bridgecheck
	bin/bridgecheck check $(ARGS)

test: ## Run every Go test.
	@for tool in deno spin chromium sqlite3 curl; do command -v $$tool >/dev/null || echo "skipping the tests that need $$tool, which is not installed"; done
	go test ./...

build: ## Put both programs in bin/.
	go build -o bin/ ./cmd/...

lint: ## Needs golangci-lint, actionlint and Deno, which .ci/run installs.
	go vet ./...
	golangci-lint run ./...
	cd internal/bench && go vet ./... && golangci-lint run ./...
	cd field && go vet ./... && golangci-lint run --build-tags long ./...
	deno check --no-remote --no-config --no-lock --import-map sim/valtown/runtime/import_map.json $$(git ls-files '*.ts')
	actionlint .github/workflows/*.yml docs/val-workflow.yml

explore: build ## Search the bounded configurations exhaustively.
	bin/bridgecheck explore $(ARGS)

mutants: ## Plant each bug of the catalogue, and expect the harness to catch it.
	@go run ./internal/mutants/run $(ARGS)

val-mutants: ## The same for the example val, whose sound variants must pass too. Needs Deno.
	@go run ./internal/mutants/run --val --out out/val-mutants $(ARGS)

mutation: ## Make every small change to the decision code, and expect each to be caught or explained.
	@go run ./internal/mutants/mechanical $(ARGS)

torture: ## The long form of the tests on real processes and disks.
	go test ./internal/torture -long -v -count=1 -timeout 15m

field: ## Check other people's queues, and confirm what is found without the simulator. SHORT=1 takes a sample.
	go build -o bin/ ./cmd/bridgecheck
	go -C field test -v -count=1 -timeout 60m $(if $(SHORT),-short,-tags long) . ./confirm

bench: ## Measure against the peers, and write out/bench.json. Needs Spin and gcc.
	go -C internal/bench run . $(ARGS)

dist: ## Archive the committed source, with both programs built for this machine.
	rm -rf dist
	git clone -q . dist/bridgecheck
	cd dist/bridgecheck && go build -trimpath -buildvcs=true -o bin/ ./cmd/... && rm -rf .git # Go takes the version from git.
	tar -czf dist/bridgecheck-$(VERSION)-$$(go env GOOS)-$$(go env GOARCH).tar.gz -C dist bridgecheck
	rm -rf dist/bridgecheck

clean:
	rm -rf bin dist out
