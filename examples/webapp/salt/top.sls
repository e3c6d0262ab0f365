base:
  '*':
    - common
  'web*':
    - web
  'db*':
    - database
