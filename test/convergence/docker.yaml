cases:
  - state: docker_container.running
    fakes: [docker]
    system: true
    env: &env {DOCKER_HOST: "unix://$T/docker.sock"}
    setup: &setup |
      fake-dockerd >/dev/null 2>&1
      printf '#!/bin/sh\npath=$1; shift; curl -fsS --unix-socket $T/docker.sock "http://docker/$path" "$@"\n' >api; chmod +x api
      ./api 'images/create?fromImage=old' -d ''
      ./api 'containers/create?name=old' -d '{"Image":"old","ExposedPorts":{},"HostConfig":{"RestartPolicy":{"Name":""},"LogConfig":{"Type":"","Config":{}}}}'
      ./api containers/old/start -d ''
      ./api networks/create -d '{"Name":"old","IPAM":{"Driver":"default"}}'
      ./api volumes/create -d '{"Name":"old","Driver":""}'
    args: {name: web, image: 'example.test/web:1', port_bindings: ['8080:80'], networks: [old]}
    check: ./api containers/web/json | jq -e '.State.Running and (.NetworkSettings.Networks | keys == ["old"])'
  - state: docker_container.running
    fakes: [docker]
    system: true
    env: *env
    setup: *setup
    args: {name: sidecar, image: old, pid_mode: 'container:old', ipc_mode: 'container:old', entrypoint: []}
    check: ./api containers/sidecar/json | jq -e .State.Running
  - state: docker_container.stopped
    fakes: [docker]
    system: true
    env: *env
    setup: *setup
    args: {name: old}
    check: ./api containers/old/json | jq -e '.State.Running | not'
  - state: docker_container.absent
    fakes: [docker]
    system: true
    env: *env
    setup: *setup
    args: {name: old, force: true}
    check: '! ./api containers/old/json'
  - state: docker_image.present
    fakes: [docker]
    system: true
    env: *env
    setup: *setup
    args: {name: web, tag: 2, build: $T, buildargs: {PATH: /opt/app/bin, TOKEN: secret}}
    check: ./api images/web:2/json
  - state: docker_image.absent
    fakes: [docker]
    system: true
    env: *env
    setup: *setup
    args: {name: old, force: true}
    check: '! ./api images/old/json'
  - state: docker_network.present
    fakes: [docker]
    system: true
    env: *env
    setup: *setup
    args: {name: new, subnet: 198.51.100.0/24, containers: [old]}
    check: ./api containers/old/json | jq -e .NetworkSettings.Networks.new
  - state: docker_network.absent
    fakes: [docker]
    system: true
    env: *env
    setup: *setup
    args: {name: old}
    check: '! ./api networks/old'
  - state: docker_volume.present
    fakes: [docker]
    system: true
    env: *env
    setup: *setup
    args: {name: new}
    check: ./api volumes/new
  - state: docker_volume.absent
    fakes: [docker]
    system: true
    env: *env
    setup: *setup
    args: {name: old}
    check: '! ./api volumes/old'
not_convergent:
  docker_container.run: runs a container on every run
