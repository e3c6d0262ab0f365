default:
  workers: 2
  user: www
  sites: {}
Debian:
  user: www-data
RedHat:
  user: nginx
