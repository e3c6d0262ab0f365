cases:
  - state: git.latest
    setup: &repos |
      export GIT_AUTHOR_NAME=a GIT_AUTHOR_EMAIL=a@example.test GIT_COMMITTER_NAME=a GIT_COMMITTER_EMAIL=a@example.test
      commit() { echo $1 >origin/file; git -C origin add file; git -C origin commit -qm $1; }
      git init -qb main origin; commit one; git -C origin tag -am v1 v1
      git clone -q origin behind; git clone -q --mirror origin mirror; git clone -q --depth 1 file://$T/origin shallow
      git clone -q origin edited; echo edit >edited/file
      git clone -q origin diverged; git -C diverged commit -q --allow-empty -m mine
      commit two; git -C origin tag v2; git -C origin checkout -qb next; commit three; git -C origin checkout -q main
      git clone -q origin current; git -C current config a.b 1
      mkdir full; touch full/junk
    args: {name: $T/origin, target: $T/new/clone, rev: next, branch: work}
    check: grep -qx three new/clone/file && test $(git -C new/clone rev-parse --abbrev-ref work@{upstream}) = origin/next
  - {state: git.latest, setup: *repos, args: {name: $T/origin, target: $T/full, rev: v1, force_clone: true}, check: grep -qx one full/file && ! test -e full/junk}
  - {state: git.latest, setup: *repos, args: {name: 'file://$T/origin', target: $T/new, rev: next, depth: 1}, check: test $(git -C new rev-list --count HEAD) = 1}
  - {state: git.latest, setup: *repos, args: {name: 'file://$T/origin', target: $T/shallow, rev: next, depth: 1}, check: grep -qx three shallow/file}
  - {state: git.latest, setup: *repos, args: {name: $T/origin, target: $T/behind}, check: grep -qx two behind/file && git -C behind show v2}
  - {state: git.latest, setup: *repos, args: {name: $T/origin, target: $T/behind, rev: next, branch: next}, check: grep -qx three behind/file}
  - {state: git.latest, setup: *repos, args: {name: $T/origin, target: $T/behind, update_head: false}, check: grep -qx one behind/file && git -C behind show v2}
  - {state: git.latest, setup: *repos, args: {name: $T/origin, target: $T/edited, force_reset: remote-changes}, check: grep -qx two edited/file}
  - {state: git.latest, setup: *repos, args: {name: $T/origin, target: $T/diverged, force_reset: true}, check: '! git -C diverged log | grep mine'}
  - {state: git.latest, setup: *repos, args: {name: $T/origin, target: $T/current, rev: v1, force_reset: true}, check: grep -qx one current/file}
  - {state: git.latest, setup: *repos, args: {name: $T/origin, target: $T/mirror, mirror: true}, check: git -C mirror show next}
  - {state: git.latest, setup: *repos, args: {name: $T/origin, target: $T/bare, bare: true}, check: git -C bare show next}
  - {state: git.detached, setup: *repos, args: {name: $T/origin, target: $T/new, rev: v1}, check: grep -qx one new/file && ! git -C new symbolic-ref HEAD}
  - {state: git.detached, setup: *repos, args: {name: $T/origin, target: $T/edited, rev: next, hard_reset: true}, check: grep -qx three edited/file}
  - {state: git.cloned, setup: *repos, args: {name: $T/origin, target: $T/new}, check: grep -qx two new/file}
  - {state: git.cloned, setup: *repos, args: {name: $T/origin, target: $T/current, branch: next}, check: grep -qx three current/file}
  - {state: git.present, args: {name: $T/new, shared: 660}, check: git -C new config core.sharedrepository | grep -qx 0660}
  - {state: git.config_set, setup: *repos, args: {name: a.b, multivar: [x, -y], repo: $T/current}, check: 'test "$(git -C current config --get-all a.b | xargs)" = "x -y"'}
  - {state: git.config_unset, setup: *repos, args: {name: 'a\..*', repo: $T/current}, check: '! git -C current config a.b'}
