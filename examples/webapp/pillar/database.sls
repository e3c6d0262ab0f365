database:
  clients: [web1, web2]
  settings:
    max_connections: 200
