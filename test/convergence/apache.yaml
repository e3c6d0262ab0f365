cases:
  - {state: apache_module.enabled, system: true, needs: [a2enmod], args: {name: rewrite}, check: test -L /etc/apache2/mods-enabled/rewrite.load}
  - {state: apache_module.enabled, system: true, needs: [a2enmod], args: {name: cgi}, check: ls /etc/apache2/mods-enabled/cgi*.load}
  - {state: apache_module.disabled, system: true, needs: [a2enmod], args: {name: status}, check: test ! -L /etc/apache2/mods-enabled/status.load}
  - {state: apache_site.disabled, system: true, needs: [a2enmod], args: {name: 000-default.conf}, check: test ! -L /etc/apache2/sites-enabled/000-default.conf}
  - {state: apache_conf.enabled, system: true, needs: [a2enmod], setup: a2disconf charset, args: {name: charset}, check: test -L /etc/apache2/conf-enabled/charset.conf}
