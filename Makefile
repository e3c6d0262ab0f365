export CGO_ENABLED := 0
UNOPTIMISED := -gcflags='all=-N -l -dwarf=false'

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

# Builds and vets for the other systems. Only the Windows build is run, so the rest skip the optimiser.
cross:
	GOOS=windows go vet ./...
	GOOS=windows go build -ldflags='-s -w' -o /dev/null ./cmd/brine
	set -e; for platform in darwin/arm64 freebsd/amd64 linux/arm64; do \
		export GOOS=$${platform%/*} GOARCH=$${platform#*/}; \
		go vet $(UNOPTIMISED) ./...; \
		go build $(UNOPTIMISED) -ldflags='-s -w' -o /dev/null ./cmd/brine; \
	done

reference:
	go test ./cmd/brine -run TestReference -update

bench:
	go test -run '^$$' -bench . ./...

dist:
	packaging/dist
