export CGO_ENABLED := 0

.PHONY: build test lint cross reference bench dist

build:
	go build -trimpath -ldflags='-s -w' -o bin/brine ./cmd/brine

# Tests that need root or a server say so when they are skipped. With CI set, they fail instead.
test:
	@test/tools/run-tests

lint: cross
	go vet ./...
	golangci-lint run ./...
	GOOS=windows golangci-lint run ./...
	ruff check --no-cache .
	mypy

# Builds and vets for the other systems.
cross:
	set -e; for platform in windows/amd64 darwin/arm64 freebsd/amd64 linux/arm64; do \
		export GOOS=$${platform%/*} GOARCH=$${platform#*/}; \
		go vet ./...; \
		go build -ldflags='-s -w' -o /dev/null ./cmd/brine; \
	done

reference:
	go test ./cmd/brine -run TestReference -update

bench:
	go test -run '^$$' -bench . ./...

# Needs nfpm and zip.
dist:
	packaging/dist
