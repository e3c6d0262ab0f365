cases:
  - state: supervisord.running
    system: true
    needs: [supervisord]
    setup: |
      supervisord -c /etc/supervisor/supervisord.conf >/dev/null 2>&1
      for try in $(seq 600); do supervisorctl pid && break; sleep .1; done
      printf '[program:nap]\ncommand=sleep 999\nstartsecs=0\n' >/etc/supervisor/conf.d/nap.conf
    args: {name: nap, update: true}
    check: supervisorctl status nap
  - state: supervisord.dead
    system: true
    needs: [supervisord]
    setup: |
      printf '[program:nap]\ncommand=sleep 999\nstartsecs=0\n' >/etc/supervisor/conf.d/nap.conf
      supervisord -c /etc/supervisor/supervisord.conf >/dev/null 2>&1
      for try in $(seq 600); do supervisorctl status nap && break; sleep .1; done
    args: {name: nap}
    check: supervisorctl status nap | grep STOPPED
