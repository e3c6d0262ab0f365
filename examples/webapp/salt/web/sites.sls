{%- from 'web/map.jinja' import web with context %}

{%- for name, site in web.sites | dictsort if site.get('enabled', true) %}
site-{{ name }}:
  file.managed:
    - name: {{ web.conf }}/sites-available/{{ name }}.conf
    - source: salt://web/files/site.conf.jinja
    - template: jinja
    - context:
        host: {{ name }}
        site: {{ site | json }}
    - makedirs: true
    - onchanges_in:
      - cmd: nginx-reload

site-{{ name }}-enabled:
  file.symlink:
    - name: {{ web.conf }}/sites-enabled/{{ name }}.conf
    - target: {{ web.conf }}/sites-available/{{ name }}.conf
    - makedirs: true
    - require:
      - file: site-{{ name }}
{%- endfor %}

{%- for name, site in web.sites | dictsort if not site.get('enabled', true) %}
site-{{ name }}-disabled:
  file.absent:
    - name: {{ web.conf }}/sites-enabled/{{ name }}.conf
    - onchanges_in:
      - cmd: nginx-reload
{%- endfor %}
