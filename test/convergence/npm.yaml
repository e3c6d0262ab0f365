cases:
  - state: npm.installed
    needs: [npm]
    setup: |
      mkdir tiny app; echo '{"name": "tiny", "version": "1.0.0"}' >tiny/package.json
      echo '{"dependencies": {"tiny": "file:../tiny"}}' >app/package.json
    args: {name: tiny, dir: $T/app, env: {npm_config_offline: 'true'}}
    check: test -e app/node_modules/tiny/package.json
  - state: npm.removed
    needs: [npm]
    setup: |
      mkdir tiny app; echo '{"name": "tiny", "version": "1.0.0"}' >tiny/package.json
      npm install --offline --no-audit --prefix app ./tiny
    args: {name: tiny, dir: $T/app, env: {npm_config_offline: 'true'}}
    check: test ! -e app/node_modules/tiny
