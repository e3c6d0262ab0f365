cases:
  - state: pip.installed
    setup: &wheel |
      mkdir tiny-1.0.dist-info; cd tiny-1.0.dist-info
      printf 'Metadata-Version: 2.1\nName: tiny\nVersion: 1.0\n' >METADATA
      printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\n' >WHEEL
      touch RECORD; cd ..
      python3 -m zipfile -c tiny-1.0-py3-none-any.whl tiny-1.0.dist-info
      virtualenv --no-periodic-update env
    needs: [virtualenv]
    args: {name: tiny >= 1, bin_env: $T/env, no_index: true, find_links: $T, env_vars: {PYTHONDONTWRITEBYTECODE: 1}}
    check: ls env/lib/*/site-packages/tiny-1.0.dist-info
  - state: pip.removed
    setup: virtualenv --no-periodic-update --setuptools=bundle env
    needs: [virtualenv]
    args: {name: setuptools, bin_env: $T/env, env_vars: {PYTHONDONTWRITEBYTECODE: 1}}
    check: '! ls env/lib/*/site-packages/setuptools'
  - state: virtualenv.managed
    setup: *wheel
    needs: [virtualenv]
    args: {name: $T/new, pip_pkgs: [tiny], env_vars: {PIP_NO_INDEX: 1, PIP_FIND_LINKS: $T}}
    check: ls new/lib/*/site-packages/tiny-1.0.dist-info
  - {state: virtualenv.manage, needs: [virtualenv], args: {name: $T/new}, check: new/bin/python -V}
