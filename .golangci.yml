version: "2"

run:
  allow-serial-runners: true

linters:
  default: standard
  enable:
    - depguard
    - errorlint
    - forbidigo
    - gocognit
    - gocritic
    - misspell
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - usetesting
  settings:
    gocognit:
      min-complexity: 30
    forbidigo:
      forbid:
        - pattern: ^(os\.(Chdir|Setenv|Unsetenv|Clearenv)|(syscall|unix)\.Umask)$
          msg: jobs share one process; keep this in the job's call.Env
    nolintlint:
      require-explanation: true
      require-specific: true
    # A package imports only from the layers above its own. docs/architecture.md lists them.
    depguard:
      rules:
        lang:
          files: ["**/internal/lang/**", "!$test"]
          deny:
            - pkg: brine/internal/job
            - pkg: brine/internal/host
            - pkg: brine/internal/config
            - pkg: brine/internal/call
            - pkg: brine/internal/compile
            - pkg: brine/internal/engine
            - pkg: brine/internal/python
            - pkg: brine/internal/modules
            - pkg: brine/internal/store
            - pkg: brine/internal/fleet
            - pkg: brine/internal/agentless
            - pkg: brine/internal/ui
        job:
          files: ["**/internal/job/**", "!$test"]
          deny:
            - pkg: brine/internal/host
            - pkg: brine/internal/config
            - pkg: brine/internal/call
            - pkg: brine/internal/compile
            - pkg: brine/internal/engine
            - pkg: brine/internal/python
            - pkg: brine/internal/modules
            - pkg: brine/internal/store
            - pkg: brine/internal/fleet
            - pkg: brine/internal/agentless
            - pkg: brine/internal/ui
        host:
          files: ["**/internal/host/**", "**/internal/config/**", "!$test"]
          deny:
            - pkg: brine/internal/call
            - pkg: brine/internal/compile
            - pkg: brine/internal/engine
            - pkg: brine/internal/python
            - pkg: brine/internal/modules
            - pkg: brine/internal/store
            - pkg: brine/internal/fleet
            - pkg: brine/internal/agentless
            - pkg: brine/internal/ui
        call:
          files: ["**/internal/call/**", "!$test"]
          deny:
            - pkg: brine/internal/compile
            - pkg: brine/internal/engine
            - pkg: brine/internal/python
            - pkg: brine/internal/modules
            - pkg: brine/internal/store
            - pkg: brine/internal/fleet
            - pkg: brine/internal/agentless
            - pkg: brine/internal/ui
        compile:
          files: ["**/internal/compile/**", "!$test"]
          deny:
            - pkg: brine/internal/engine
            - pkg: brine/internal/python
            - pkg: brine/internal/modules
            - pkg: brine/internal/store
            - pkg: brine/internal/fleet
            - pkg: brine/internal/agentless
            - pkg: brine/internal/ui
        engine:
          files: ["**/internal/engine/**", "!$test"]
          deny:
            - pkg: brine/internal/python
            - pkg: brine/internal/modules
            - pkg: brine/internal/store
            - pkg: brine/internal/fleet
            - pkg: brine/internal/agentless
            - pkg: brine/internal/ui
        python:
          files: ["**/internal/python/**", "!$test"]
          deny:
            - pkg: brine/internal/modules
            - pkg: brine/internal/store
            - pkg: brine/internal/fleet
            - pkg: brine/internal/agentless
            - pkg: brine/internal/ui
        modules:
          files: ["**/internal/modules/**", "!$test"]
          deny:
            - pkg: brine/internal/store
            - pkg: brine/internal/fleet
            - pkg: brine/internal/agentless
            - pkg: brine/internal/ui
        store:
          files: ["**/internal/store/**", "!$test"]
          deny:
            - pkg: brine/internal/fleet
            - pkg: brine/internal/agentless
            - pkg: brine/internal/ui
        fleet:
          files: ["**/internal/fleet/**", "!$test"]
          deny:
            - pkg: brine/internal/agentless
            - pkg: brine/internal/ui
        agentless:
          files: ["**/internal/agentless/**", "!$test"]
          deny:
            - pkg: brine/internal/ui
  exclusions:
    presets: [std-error-handling]

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
