site:
  name: example.com
  database: {host: db1, port: 5432, name: shop}
