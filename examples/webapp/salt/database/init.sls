{%- from 'common/map.jinja' import root with context %}

include:
  - common

database-folder:
  file.directory:
    - name: {{ root }}/data
    - mode: '0700'
    - require:
      - sls: common

database-init:
  cmd.run:
    - name: echo 15 >PG_VERSION
    - cwd: {{ root }}/data
    - unless: test -f PG_VERSION
    - require:
      - file: database-folder

{%- for file in ['postgresql.conf', 'pg_hba.conf'] %}
database-{{ file }}:
  file.managed:
    - name: {{ root }}/data/{{ file }}
    - source: salt://database/files/{{ file }}.jinja
    - template: jinja
    - mode: '0600'
    - require:
      - cmd: database-init
{%- endfor %}
