cases:
  - state: firewalld.present
    fakes: [firewalld]
    setup: &setup |
      mkdir -p zone/public service/web; echo public >default; printf 'ssh\ncockpit\n' >zone/public/service; echo 81/tcp >service/web/port
    args: {name: public, services: [ssh, http], prune_services: true, rich_rules: [rule family=ipv4 source address=192.0.2.1 accept], prune_rich_rules: true}
    check: test "$(xargs <running/public/service)" = "ssh http"
  - state: firewalld.present
    fakes: [firewalld]
    setup: *setup
    args: {name: edge, default: true, masquerade: true, ports: [22/tcp], port_fwd: ['80:8080:tcp']}
    check: grep edge default && grep port=80:proto=tcp:toport=8080 running/edge/forward-port
  - state: firewalld.service
    fakes: [firewalld]
    setup: *setup
    args: {name: web, ports: [80/tcp], protocols: [igmp]}
    check: test $(cat service/web/port) = 80/tcp
