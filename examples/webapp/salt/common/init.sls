{%- from 'common/map.jinja' import root with context %}

base-folders:
  file.directory:
    - names:
      - {{ root }}/etc
      - {{ root }}/log
    - makedirs: true

motd:
  file.managed:
    - name: {{ root }}/etc/motd
    - contents: |
        {{ grains.id }} is part of {{ pillar.site.name }}.
        Its files are managed: edits will be undone.
    - require:
      - file: base-folders
