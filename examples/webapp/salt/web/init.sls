{%- from 'web/map.jinja' import web with context %}

include:
  - common
  - .sites

nginx-conf:
  file.managed:
    - name: {{ web.conf }}/nginx.conf
    - source: salt://web/files/nginx.conf.jinja
    - template: jinja
    - context:
        web: {{ web | json }}
    - mode: '0644'
    - makedirs: true
    - require:
      - sls: common

# Stands in for `service.running` with a `watch`, which would need root.
nginx-reload:
  cmd.run:
    - name: echo reloaded | tee -a '{{ web.log }}'
    - onchanges:
      - file: nginx-conf
