export CGO_ENABLED := 0

.PHONY: build test lint reference bench dist

build:
	go build -trimpath -ldflags='-s -w' -o bin/brine ./cmd/brine

# Tests that need root or a server say so when they are skipped. With CI set, they fail instead.
test:
	@test/tools/run-tests

lint:
	go vet ./...
	golangci-lint run ./...
	ruff check --no-cache .
	mypy

reference:
	go test ./cmd/brine -run TestReference -update

bench:
	go test -run '^$$' -bench . ./...

# Needs nfpm.
dist:
	packaging/dist
